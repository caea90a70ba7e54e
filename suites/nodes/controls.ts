import { setTimeout as sleep } from 'node:timers/promises';
import { notYet, type Control, type Fixtures, type Route } from '../../harness/sdk/index.ts';
import { providerIdOf } from './diagnosis/provider-ids.ts';
import { isUninitialized, nameOf } from './diagnosis/real-nodes.ts';
import {
  approve,
  giveProviderId,
  removeTaint,
  withExternalProvider,
  withVerifiedKubelets,
} from './faults/cloud-steps.ts';
import { addVolumesWithTools } from './faults/network-volumes.ts';
import { handshakeOfApiServer, servingRequests } from './fixtures/kubelet-tls.ts';
import { realNodes } from './fixtures/lasting-troubles.ts';

const PERIOD_MS = 1000;
/** The first worker keeps its taint this long, so that the checks meet a node that has only just joined. */
const SLOW_NODE_MS = 30_000;

/** Does the work of an approver and of a cloud controller from outside the cluster, as a managed control plane does. */
async function withProvider(fixtures: Fixtures): Promise<Route> {
  const stop = new AbortController();
  const start = performance.now();
  const done = { approvals: 0, nodes: 0 };

  async function sweep(): Promise<void> {
    for (const { metadata, status } of await servingRequests(fixtures)) {
      if (status?.conditions?.length) continue;
      await approve(fixtures, metadata?.name ?? '');
      done.approvals++;
    }
    for (const node of (await realNodes(fixtures)).filter(isUninitialized)) {
      if (nameOf(node) === fixtures.nodes.first && performance.now() - start < SLOW_NODE_MS) continue;
      if (!providerIdOf(node)) await giveProviderId(fixtures, nameOf(node));
      await removeTaint(fixtures, nameOf(node));
      done.nodes++;
    }
  }

  await fixtures.waitFor('every kubelet to serve a certificate that the API server accepts', async () => {
    await sweep();
    const handshakes = await Promise.all(
      (await realNodes(fixtures)).map((node) => handshakeOfApiServer(fixtures, node)),
    );
    const failed = handshakes.find(({ outcome }) => outcome !== 'completed');
    return !failed || notYet(failed.message);
  });
  const sweeping = (async () => {
    while (!stop.signal.aborted) {
      await sweep().catch((error: unknown) => fixtures.advise(`The provider's work failed: ${String(error)}`));
      await sleep(PERIOD_MS, undefined, { signal: stop.signal }).catch(() => {});
    }
  })();
  return {
    describe: () => [
      `The provider approved ${done.approvals} serving certificates and initialized ${done.nodes} nodes.`,
    ],
    async close() {
      stop.abort();
      await sweeping;
    },
  };
}

export const nodeControls: Control[] = [
  {
    id: 'nodes-of-a-cloud',
    title:
      'Kubelets have an external provider that is slow to initialize one, and cluster-signed certificates that the API server verifies. There are NFS and iSCSI volumes.',
    distributions: ['kind'],
    target: (target) => withExternalProvider(withVerifiedKubelets(target)),
    apply: addVolumesWithTools,
    external: { route: withProvider },
    tookEffect: ({ settings }) =>
      settings.some((line) => /^The provider approved [1-9].* initialized [1-9]/.test(line)),
  },
];
