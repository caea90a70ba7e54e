import { NotShipped } from '../cloud/fixtures/setup.ts';
import { failOn, unsupported, type CloudController, type CloudSetup } from '../../harness/sdk/index.ts';
import { OCCM_REPORT } from '../cloud/scenarios.check.ts';
import { step, type Crossing, type Versions } from './versions.ts';

type Seen = Versions & { did: string; standsInFor: string | undefined };

/** Has it do one thing that it is meant to. Returns what that was. */
async function work(controller: CloudController): Promise<string> {
  const { off } = controller;
  if (off.service === undefined) {
    const service = await controller.addService(80);
    await service.provisioned();
    await service.delete();
  } else if (off.node === undefined) {
    await (await controller.addNode('new')).initialized();
  } else {
    unsupported(`${off.service} ${off.node}`);
  }
  failOn(await controller.refusals());
  return off.service === undefined ? 'gave a Service its load balancer' : 'initialized a node';
}

export const cloudAccess: Crossing<Seen> = {
  observe({ cloud }, upgrade) {
    const installed = (credentials: CloudSetup['credentials']): Promise<Seen> =>
      cloud.install({ credentials, namespace: 'kube-system' }, async (controller) => {
        await work(controller);
        const versions = await upgrade();
        // It has lost its lease while the API server was away, and the kubelet may hold it back for minutes.
        await controller.restart();
        const did = await work(controller);
        controller.requireOwnGrants();
        return { ...versions, did, standsInFor: controller.standsInFor };
      });
    // One mode, since two installations of a chart take turns. This one leans most on what the release brings.
    return installed('controller').catch((error: unknown) =>
      error instanceof NotShipped ? installed('shared') : Promise.reject(error),
    );
  },
  rows: [
    {
      id: 'upgrade/cloud-controller-keeps-its-access',
      title: 'A cloud controller that was installed before an upgrade can still do its work',
      why: 'It leans on roles and accounts that come with the cluster, and a release may change or prune those.',
      fix: 'Keep the roles and bindings that the last release had, or grant the refused request in the chart.',
      reference: OCCM_REPORT,
      needs: ['upgrade', 'kubernetes', 'cloud'],
      judge: (seen) =>
        `Before and after ${step(seen)}, it ${seen.did} and was refused nothing.` +
        (seen.standsInFor === undefined ? '' : ` seatrial's program stood in for ${seen.standsInFor}.`),
    },
  ],
};
