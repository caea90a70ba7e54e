import type { CoreV1Event, V1ConfigMap, V1Lease, V1Node, V1Pod, V1Service } from '@kubernetes/client-node';
import type { Api } from '../api.ts';
import { Informer } from '../client/informer.ts';
import { OUR_OBJECTS } from '../tenant.ts';

/** Marks the objects that one installation's controller sees. */
export const INSTALLATION_LABEL = 'cloud.seatrial.test/installation';

/** What cloud controllers act on and leave behind. */
export interface View {
  nodes: Informer<V1Node>;
  services: Informer<V1Service>;
  configMaps: Informer<V1ConfigMap>;
  pods: Informer<V1Pod>;
  events: Informer<CoreV1Event>;
  leases: Informer<V1Lease>;
}

const views = new WeakMap<Api, Promise<View>>();

async function open({ transport }: Api): Promise<View> {
  const labels = INSTALLATION_LABEL;
  const [nodes, services, configMaps, pods, events, leases] = await Promise.all([
    Informer.start<V1Node>(transport, { apiVersion: 'v1', kind: 'Node', plural: 'nodes' }),
    Informer.start<V1Service>(transport, { apiVersion: 'v1', kind: 'Service', plural: 'services', labels }),
    Informer.start<V1ConfigMap>(transport, {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      plural: 'configmaps',
      labels: OUR_OBJECTS,
    }),
    Informer.start<V1Pod>(transport, { apiVersion: 'v1', kind: 'Pod', plural: 'pods', labels }),
    Informer.start<CoreV1Event>(transport, { apiVersion: 'v1', kind: 'Event', plural: 'events' }),
    Informer.start<V1Lease>(transport, { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', plural: 'leases' }),
  ]);
  return { nodes, services, configMaps, pods, events, leases };
}

/** All installations share one set of watches. */
export function viewOf(api: Api): Promise<View> {
  const view = views.get(api) ?? open(api);
  views.set(api, view);
  return view;
}

export async function reread({ nodes, services, configMaps, pods, events, leases }: View): Promise<void> {
  await Promise.all([nodes, services, configMaps, pods, events, leases].map((informer) => informer.reread()));
}
