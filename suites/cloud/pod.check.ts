import { check, fail, failOn, skip, type Fixtures } from '../../harness/sdk/index.ts';
import { admissionFinding, BY_POD_SECURITY } from './diagnosis/admission.ts';
import { judgeScheduling } from './diagnosis/scheduling.ts';
import { admissionOf, refusalAtBaseline } from './fixtures/dry-run.ts';
import { clusterNodes } from './fixtures/cluster-nodes.ts';
import { renderOurs, renderUsers, type Rendered } from './fixtures/rendered.ts';
import { whyItMayRunElsewhere } from './spec/placement.ts';

export const NOT_READY_REPORT = 'https://github.com/kubernetes/cloud-provider-vsphere/issues/334';
export const POD_SECURITY_REPORT = 'https://github.com/openshift/cluster-cloud-controller-manager-operator/pull/202';

async function shippedPod(fixtures: Fixtures): Promise<Rendered> {
  const rendered =
    (await renderUsers(fixtures)) ??
    (await renderOurs(fixtures, { credentials: 'shared', namespace: 'kube-system' }, 'seatrial-cloud-controller'));
  const elsewhere = whyItMayRunElsewhere(rendered.spec.workload);
  return elsewhere === undefined ? rendered : skip(elsewhere);
}

const podIsScheduled = check(
  {
    id: 'cloud/pod-is-scheduled-on-a-new-cluster',
    title: "The cloud controller's pod selects a node, and tolerates the taints that the node has when it is new",
    why: 'A new cluster runs nothing until its controller has initialized a node. An existing cluster never shows this.',
    fix: "Correct the pod's tolerations or its node selector.",
    reference: NOT_READY_REPORT,
    needs: ['kubernetes', 'cloud'],
  },
  async (fixtures) => {
    const { kube, deployment, advise } = fixtures;
    const source = deployment.cloudController;
    const { workload, loops } = (await fixtures.once(shippedPod)).spec;
    const nodes = (await clusterNodes(kube)).map(({ metadata, spec }) => ({
      name: metadata?.name ?? '',
      labels: metadata?.labels ?? {},
      taints: spec?.taints ?? [],
    }));

    const judged = judgeScheduling({ workload, loops, networkStartsFirst: source?.networkStartsFirst }, nodes);

    if (source) judged.advice.forEach((text) => advise(text));
    failOn(judged.findings);
    if (judged.undecided !== undefined) skip(judged.undecided);
    return `By its selectors and tolerations, ${workload.title} fits ${judged.nodes.length} of ${nodes.length} nodes, such as ${judged.nodes[0]}.`;
  },
);

const podIsAdmitted = check(
  {
    id: 'cloud/pod-is-admitted',
    title: "The cloud controller's pod meets its namespace's Pod Security level, and its priority class exists",
    why: 'The chart installs without an error, and its workload never gets a pod.',
    fix: "Correct the namespace's Pod Security labels, or the pod's priority class.",
    reference: POD_SECURITY_REPORT,
    needs: ['kubernetes', 'cloud'],
  },
  async (fixtures) => {
    const rendered = await fixtures.once(shippedPod);
    const { title, account } = rendered.spec.workload;

    const admission = await admissionOf(fixtures, rendered);

    const finding = admissionFinding(title, account.namespace, admission);
    if (finding) fail(finding);
    if (admission.refusal !== undefined) {
      skip(`A copy of the pod of ${title} was refused, and the real one may not be: ${admission.refusal}`);
    }
    if (fixtures.deployment.cloudController) {
      const [violation] = BY_POD_SECURITY.exec((await refusalAtBaseline(fixtures, rendered)) ?? '') ?? [];
      if (violation) fixtures.advise(`${title} runs only where Pod Security allows privileged pods: it ${violation}`);
    }
    return `The API server admitted the pod of ${title} in a dry run.`;
  },
);

export const podChecks = [podIsScheduled, podIsAdmitted];
