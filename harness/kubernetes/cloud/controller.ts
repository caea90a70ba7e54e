import type { CloudController } from '../../checks/cloud.ts';
import { notYet } from '../../checks/scope.ts';
import { CHECKING_CALLERS, STARTING, stops } from '../../diagnosis/cloud-refusals.ts';
import type { Installation } from './installation.ts';
import { ledgerIn } from './ledger.ts';
import { leaseOf, listenerOf } from './manifests.ts';
import { addNode } from './node.ts';
import { addService } from './service.ts';

async function leading(installation: Installation): Promise<string> {
  const { name, namespace } = leaseOf(installation.workload);
  const goal = { ...STARTING, what: 'the cloud controller to lead', harm: 'The cloud controller never led' };
  return installation.until(goal, () => {
    const { holderIdentity, acquireTime, renewTime } = installation.view.leases.get(name)?.spec ?? {};
    if (!holderIdentity || !acquireTime || !renewTime) return notYet(`${installation.podState()}, and no lease`);
    const renewed = new Date(renewTime) > new Date(acquireTime);
    return renewed ? `${namespace}/${name}` : notYet('a lease that was never renewed');
  });
}

export function controllerOf(installation: Installation): CloudController {
  let serial = 0;
  // A controller that cannot renew its lease works for a few seconds, so nothing is asked of it before it has.
  return {
    leading: () => leading(installation),

    async addService(port) {
      await leading(installation);
      return addService(installation, ++serial, port);
    },

    async addNode(state) {
      await leading(installation);
      return addNode(installation, ++serial, state);
    },

    async scrape() {
      const listener = listenerOf(installation.workload);
      if (listener === 'none') return undefined;
      const harm = 'The cloud controller cannot tell who asks for its metrics';
      const statuses = await installation.until(
        { requests: ['get configmaps'], what: 'an answer from /metrics', harm, needsNoLease: true },
        () => installation.ledger().metrics ?? notYet(installation.podState()),
      );
      const refusals = installation.findings(harm, (refusal) => stops(refusal, CHECKING_CALLERS));
      return { ...statuses, offered: listener === 'cluster', refusals };
    },

    async refusals() {
      // Read afresh: a watch that lags would hide the last of them.
      const { name, site } = installation;
      const ledger = ledgerIn(await site.api.core.readNamespacedConfigMap({ name, namespace: name }));
      return installation.findings(
        "Part of the cloud controller's work is not done",
        (one) => installation.matters(one),
        ledger,
      );
    },
  };
}
