import { check, describeWorkload, unsupported } from '../../harness/sdk/index.ts';
import { observeJobs } from './jobs.ts';
import { observeWorkloads } from './pods.ts';
import { requireStarted } from './verdict.ts';

/** No pod starts on a node that may not read what the pod uses, or report on it. */
const NODES_WORK = ['node-auth/nodes-can-read-what-their-pods-use', 'node-auth/nodes-can-manage-their-own-objects'];

export const ownWorkloadsStart = check(
  {
    id: 'addons/own-workloads-start',
    title: 'Every workload of your manifests, charts and jobs starts, or completes',
    why: 'An add-on that cannot start ships broken in every cluster of the release, and so does all that depends on it.',
    fix: "Read the workload's log and events in the evidence, and correct the add-on.",
    needs: ['add-ons'],
    dependsOn: NODES_WORK,
  },
  async (fixtures) => {
    const { cluster, deployment } = fixtures;

    const workloads = await (cluster.platform === 'nomad' ? observeJobs(fixtures) : observeWorkloads(fixtures, 'own'));

    const up = requireStarted(workloads, deployment.addOns ?? [], fixtures.advise);
    return workloads.length > 0 ? up : unsupported('The add-ons have no workload.');
  },
);

export const systemWorkloadsStart = check(
  {
    id: 'addons/system-workloads-start',
    title: "The distribution's own workloads in kube-system start, or complete",
    why: 'A cluster whose nodes are ready may still have no DNS, no proxy or no scheduler.',
    fix: "Read the workload's log and events in the evidence, and correct how the distribution runs it.",
    needs: ['kubernetes'],
    dependsOn: NODES_WORK,
  },
  async (fixtures) => {
    const { cluster, advise } = fixtures;

    const workloads = await observeWorkloads(fixtures, 'system');

    if (workloads.length === 0) unsupported('kube-system has no workload of the distribution.');
    if (cluster.capabilities.exclusive) return requireStarted(workloads, [], advise);
    // Others use and change this cluster. A check that needs one of these names it as its own cause.
    const troubled = workloads.filter(({ problem }) => problem);
    for (const workload of troubled) advise(`${describeWorkload(workload)}. ${workload.problem?.fix ?? ''}`.trim());
    return `${workloads.length - troubled.length} of ${workloads.length} workloads are up.`;
  },
);
