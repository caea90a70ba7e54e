import { check, failOn, unsupported } from '../../harness/sdk/index.ts';
import type { CloudController } from '../cloud/fixtures/controller.ts';
import { NotShipped, type Credentials } from '../cloud/fixtures/setup.ts';
import { OCCM_REPORT } from '../cloud/scenarios.check.ts';
import { beforeTheUpgrade, theUpgrade, upgradeCluster } from './versions.ts';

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

export const cloudControllerKeepsItsAccess = check(
  {
    id: 'upgrade/cloud-controller-keeps-its-access',
    title: 'A cloud controller that was installed before an upgrade can still do its work',
    why: 'It relies on roles and accounts that come with the cluster, and a release may change or prune those.',
    fix: 'Keep the roles and bindings that the last release had, or grant the refused request in the chart.',
    reference: OCCM_REPORT,
    needs: ['upgrade', 'kubernetes', 'cloud'],
  },
  (fixtures) => {
    async function acrossTheUpgrade(controller: CloudController): Promise<string> {
      await beforeTheUpgrade(work(controller));

      const versions = await upgradeCluster(fixtures);
      // It has lost its lease while the API server was away, and the kubelet may hold it back for minutes.
      await controller.restart();

      const did = await work(controller);
      controller.requireOwnGrants();
      const { standsInFor } = controller;
      const binary = standsInFor === undefined ? '' : ` seatrial's program stood in for ${standsInFor}.`;
      return `Before and after ${theUpgrade(versions)}, it ${did} and was refused nothing.${binary}`;
    }

    const install = (credentials: Credentials): Promise<string> =>
      fixtures.cloud.install({ credentials, namespace: 'kube-system' }, acrossTheUpgrade);
    // One mode is enough, and this one depends most on the roles that come with the release.
    return install('controller').catch((error: unknown) =>
      error instanceof NotShipped ? install('shared') : Promise.reject(error),
    );
  },
);
