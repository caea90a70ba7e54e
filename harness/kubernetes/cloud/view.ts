import type { CoreV1Event, V1ConfigMap, V1Lease, V1Node, V1Pod, V1Service } from '@kubernetes/client-node';
import type { Api } from '../api.ts';
import { watch, type Watched } from '../watched.ts';

/** What cloud controllers act on and leave behind. */
export interface View {
  nodes: Watched<V1Node>;
  services: Watched<V1Service>;
  configMaps: Watched<V1ConfigMap>;
  pods: Watched<V1Pod>;
  events: Watched<CoreV1Event>;
  leases: Watched<V1Lease>;
}

const views = new WeakMap<Api, Promise<View>>();

async function open(api: Api): Promise<View> {
  const [nodes, services, configMaps, pods, events, leases] = await Promise.all([
    watch<V1Node>(api, { apiVersion: 'v1', kind: 'Node', plural: 'nodes' }),
    watch<V1Service>(api, { apiVersion: 'v1', kind: 'Service', plural: 'services' }),
    watch<V1ConfigMap>(api, { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps' }),
    watch<V1Pod>(api, { apiVersion: 'v1', kind: 'Pod', plural: 'pods' }),
    watch<CoreV1Event>(api, { apiVersion: 'v1', kind: 'Event', plural: 'events' }),
    watch<V1Lease>(api, { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', plural: 'leases' }),
  ]);
  return { nodes, services, configMaps, pods, events, leases };
}

/** All installations share one set of watches. */
export function viewOf(api: Api): Promise<View> {
  const view = views.get(api) ?? open(api);
  views.set(api, view);
  return view;
}
