import { check, fail, failOn, Failure, notYet, skip, unsupported } from '../../../harness/sdk/index.ts';
import type { DriverCall, Finding, Fixtures } from '../../../harness/sdk/index.ts';
import { CONTENT, FILE, requireData, requireWritten, write } from '../../attach/data.ts';
import { apiServerReachesKubelets, whyNotRelayed } from '../../node-auth/kubelet-api.check.ts';
import { declinesHttp2 } from './api-certificate.ts';
import { noteIdentity } from './identity.ts';
import { leadership } from './leader.ts';
import { NODE_WORKS } from './prerequisites.ts';
import { rebootedNode } from './reboot.check.ts';

export const eachApiServer = check(
  {
    id: 'nodes/each-api-server-reaches-the-kubelets',
    title: 'Logs and exec work through each API server',
    why: 'Behind a load balancer, one server that cannot reach a kubelet makes kubectl logs and exec fail now and then.',
    fix: 'Give every API server the same kubelet client certificate, and a tunnel to every node.',
    reference: 'https://github.com/k0sproject/k0s/issues/1547',
    needs: ['kubernetes'],
    dependsOn: [apiServerReachesKubelets.id],
  },
  async ({ kube, kubelets }) => {
    const { reached, unreachable } = await kube.apiServers();
    if (reached.size + unreachable.length === 0) {
      unsupported(`The cluster shows one API server, which ${apiServerReachesKubelets.id} checks.`);
    }

    const findings = [...reached].flatMap(([server, through]) =>
      kubelets.nodes.map(async (node): Promise<Finding[]> => {
        const asked = (['logs', 'exec'] as const).map((feature) =>
          kubelets.askThroughApiServer(node, feature, through),
        );
        const [finding] = (await Promise.all(asked)).flatMap(whyNotRelayed);
        return finding ? [{ ...finding, summary: finding.summary.replace('API server', `API server ${server}`) }] : [];
      }),
    );

    failOn((await Promise.all(findings)).flat());
    if (unreachable.length > 0) skip(`This machine cannot reach every API server. ${unreachable.join(' ')}`);
    return `Through ${[...reached.keys()].join(', ')}, every kubelet took a request for logs and one for exec.`;
  },
);

const has = (calls: DriverCall[], wanted: string): boolean => calls.some(({ method }) => method === wanted);

/** Over HTTP/2, client-go gives up a silent server after 45 s. Over HTTP/1.1, each watch waits for TCP to do so. */
async function blameHangingWatch(fixtures: Fixtures, lost: string, error: unknown): Promise<never> {
  const isUnheard =
    error instanceof Failure && error.findings.some(({ key, facts }) => key === 'detach-unfinished' && !facts?.error);
  if (!isUnheard || !(await declinesHttp2(fixtures))) throw error;
  return fail({
    key: 'api-server-without-http2',
    summary: `While ${lost} was lost, the attacher did not notice a detachment. The API server offers no HTTP/2, so a watch on a lost server hangs for minutes.`,
    facts: { see: 'https://github.com/k3s-io/k3s/issues/5148' },
    fix: 'Serve the API over HTTP/2, whose pings let clients leave a server that does not answer.',
  });
}

export const lostLeader = check(
  {
    id: 'nodes/attachment-outlives-the-leader',
    title: 'When the leader is lost during an attachment, another takes over and the volume is mounted',
    why: 'Three control planes are there so that one may fail. Nodes and controllers that know only one fail with it.',
    fix: 'Run every controller on each control-plane node, and have nodes reach the API through a load balancer.',
    reference: 'https://github.com/rancher/rancher/issues/16497',
    needs: ['control-planes', 'witness-slow'],
    dependsOn: [...NODE_WORKS, rebootedNode.id],
    disruptive: true,
  },
  async (fixtures) => {
    const { nodes, volumes, workloads, waitFor } = fixtures;
    nodes.requireHook('resumeNode');
    const volume = await volumes.create({ driver: 'witness-slow' });
    const sameIdentity = await noteIdentity(fixtures, nodes.first);
    const { leader, successor, recovery } = await leadership(fixtures);
    if (leader === nodes.first) skip(`The leader, ${leader}, also runs the workload. Add a worker.`);
    const workload = await workloads.submit({ mounts: { data: volume }, steps: { write } });
    await waitFor(
      'the attachment to begin',
      async () => has(await volumes.calls(volume), 'BeginControllerPublishVolume') || notYet('no call of the driver'),
      { intervalMs: 250 },
    );

    // The leader comes back as this ends.
    const next = await fixtures
      .scoped(async (inner) => {
        await inner.nodes.stop(leader);
        if (has(await volumes.calls(volume), 'NodeStageVolume'))
          skip(`The volume was attached before ${leader} had stopped.`);
        const elected = await successor();
        requireWritten(await workload.finish());
        requireData({ content: await volumes.stored(volume, FILE) }, "in the driver's storage", CONTENT);
        await volumes.released(volume).catch((error: unknown) => blameHangingWatch(fixtures, leader, error));
        return elected;
      })
      .finally(recovery);

    const who = await sameIdentity(`the loss of ${leader}`);
    return `${next} took over from ${leader}. ${nodes.first} is still ${who}, and mounted and released the volume.`;
  },
);
