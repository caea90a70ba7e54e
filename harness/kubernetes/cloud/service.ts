import type { V1Service } from '@kubernetes/client-node';
import semver from 'semver';
import type { BalancedService, Balancer } from '../../checks/cloud.ts';
import { notYet } from '../../checks/scope.ts';
import { skip } from '../../checks/verdict.ts';
import { annotates, LOOPS } from '../../diagnosis/cloud-needs.ts';
import type { Work } from '../../diagnosis/cloud-refusals.ts';
import { statusOf } from '../api.ts';
import type { Installation } from './installation.ts';

const NOTICING: Work = { requests: ['list services', 'list nodes'], accounts: [LOOPS.service.account] };

/** Where fixtures/programs/cmd/cloud-controller takes its balancers' addresses from. */
const OUR_ADDRESSES = '203.0.113.';

function addressesOf(service: V1Service | undefined): string[] {
  return service?.status?.loadBalancer?.ingress?.flatMap(({ ip, hostname }) => ip ?? hostname ?? []) ?? [];
}

export async function addService(installation: Installation, serial: number, port: number): Promise<BalancedService> {
  const { site, shipment } = installation;
  const { api, connection } = site;
  if (semver.satisfies(semver.coerce(connection.version) ?? '', '<1.22')) {
    skip("Before Kubernetes 1.22 a Service has no class, so the cluster's own load balancers would serve ours.");
  }
  const balancing: Work = {
    requests: [...NOTICING.requests, 'patch services/status', ...(annotates(shipment) ? ['patch services'] : [])],
    accounts: [LOOPS.service.account, shipment.clientName ?? []].flat(),
  };
  const name = `${installation.name}-${serial}`;
  const service = { apiVersion: 'v1', kind: 'Service', metadata: { name, namespace: installation.name } };
  const current = (): V1Service | undefined => installation.view.services.get(name);
  const balancer = (): Balancer | undefined => installation.ledger().balancers[name];

  // The servicelb of an older k3s ignores the class, and at once takes away an address that is not its own.
  let given: string[] | undefined;
  const stopListening = installation.view.services.onUpdate((updated) => {
    const addresses = updated.metadata?.name === name ? addressesOf(updated) : [];
    if (addresses.some((address) => address.startsWith(OUR_ADDRESSES))) given = addresses;
  });
  installation.defer(() => Promise.resolve(stopListening()));

  // A controller that was refused leaves its finalizer. Once deletion has begun, it cannot add it again.
  installation.defer(async () => {
    await api.remove(service);
    await api.merge({ ...service, metadata: { ...service.metadata, finalizers: [] } }).catch((error: unknown) => {
      if (statusOf(error) !== 404) throw error;
    });
  });
  await api.apply<V1Service>({
    ...service,
    metadata: { ...service.metadata, labels: installation.labels },
    spec: {
      type: 'LoadBalancer',
      // Keeps the cluster's own load balancers away.
      loadBalancerClass: 'cloud.seatrial.test/in-memory',
      allocateLoadBalancerNodePorts: false,
      ports: [{ port }],
    },
  });
  await installation.shown('services', name);

  return {
    provisioned: () =>
      installation.until(
        { ...balancing, what: "the Service's address", harm: 'The Service never got an address' },
        () => {
          const addresses = given ?? addressesOf(current());
          const foreign = addresses.find((address) => !address.startsWith(OUR_ADDRESSES));
          if (foreign)
            skip(`A load balancer of the cluster's own ignores the Service's class, and gave it ${foreign}.`);
          const held = balancer();
          if (!held) return notYet('no balancer in the cloud');
          if (addresses.length === 0) return notYet('a balancer in the cloud, and a pending Service');
          const annotatedId = current()?.metadata?.annotations?.['cloud.seatrial.test/load-balancer-id'];
          return { addresses, annotatedId, balancer: held };
        },
      ),

    async changePort(next) {
      await api.merge<V1Service>({ ...service, spec: { ports: [{ port: next }] } });
    },

    changedFrom: ({ ports }) =>
      installation.until({ ...balancing, what: 'the balancer to change', harm: 'The balancer never changed' }, () => {
        const held = balancer();
        return held && held.ports.join() !== ports.join() ? held : notYet(`ports ${held?.ports.join() ?? 'none'}`);
      }),

    async delete() {
      await api.remove(service);
      await installation.until(
        { ...balancing, what: 'the Service to go', harm: 'The Service was never removed' },
        () => {
          if (balancer()) return notYet('its balancer, still in the cloud');
          return !current() || notYet(`finalizers ${current()?.metadata?.finalizers?.join(', ')}`);
        },
      );
    },

    event: (reason, times) => installation.event(name, reason, times, NOTICING),
  };
}
