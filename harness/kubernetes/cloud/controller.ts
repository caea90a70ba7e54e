import type { CloudController } from '../../checks/cloud.ts';
import { notYet } from '../../checks/scope.ts';
import { unsupported } from '../../checks/verdict.ts';
import { annotates } from '../../diagnosis/cloud-needs.ts';
import { CHECKING_CALLERS, matters, SERVING_METRICS, STARTING, stops } from '../../diagnosis/cloud-refusals.ts';
import type { Installation } from './installation.ts';
import { ledgerIn } from './ledger.ts';
import { addNode } from './node.ts';
import { addService } from './service.ts';

/** A controller that cannot renew its lease works for a few seconds, so nothing is asked of it before it has. */
async function started(installation: Installation): Promise<void> {
  const { lease } = installation.standIn;
  if (!lease) return;
  const goal = { requests: [], what: 'the cloud controller to lead', harm: 'The cloud controller never led' };
  await installation.until(goal, () => {
    const { holderIdentity, acquireTime, renewTime } = installation.view.leases.get(lease.name)?.spec ?? {};
    if (!holderIdentity?.startsWith(`${installation.podName}_`) || !acquireTime || !renewTime) {
      return notYet(`${installation.podState()}, and no lease`);
    }
    return new Date(renewTime) > new Date(acquireTime) || notYet('a lease that was never renewed');
  });
}

export function controllerOf(installation: Installation): Omit<CloudController, 'standsInFor' | 'remarks'> {
  const { shipment } = installation;
  let serial = 0;
  return {
    off: shipment.off,
    annotates: annotates(shipment),

    async leading() {
      const { name, namespace } = shipment.lease ?? unsupported(shipment.off.election ?? '');
      await started(installation);
      installation.requireOwnGrants(STARTING.requests.filter((request) => request.includes('leases')));
      return `${namespace}/${name}`;
    },

    async restart() {
      await installation.replacePod();
      await started(installation);
    },

    async addService(port) {
      await started(installation);
      return addService(installation, ++serial, port);
    },

    async addNode(state) {
      await started(installation);
      return addNode(installation, ++serial, state);
    },

    async scrape() {
      if (shipment.listener === 'none') return undefined;
      const harm = 'The cloud controller cannot tell who asks for its metrics';
      const statuses = await installation.until(
        { ...SERVING_METRICS, what: 'an answer from /metrics', harm },
        () => installation.ledger().metrics ?? notYet(installation.podState()),
      );
      installation.requireOwnGrants(CHECKING_CALLERS.requests);
      const refusals = installation.findings(
        harm,
        installation.refusals().filter((refusal) => stops(refusal, CHECKING_CALLERS)),
      );
      return { ...statuses, offered: shipment.listener === 'offered', refusals };
    },

    async refusals() {
      // Read afresh: a watch that lags would hide the last of them.
      const { name, site, denied } = installation;
      const ledger = ledgerIn(await site.api.core.readNamespacedConfigMap({ name, namespace: name }));
      const seen = installation.refusals(ledger).filter((refusal) => matters(refusal, shipment.checksCallers));
      // One refusal keeps the controller from making the next request, so the reviews complete the list.
      const foreseen = denied.filter(({ declared }) => declared || seen.length > 0);
      return installation.findings("Part of the cloud controller's work is not done", seen, foreseen);
    },

    requireOwnGrants: () => installation.requireOwnGrants(),
  };
}
