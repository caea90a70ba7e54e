import type { V1CSIStorageCapacity, V1DaemonSet, V1StorageClass } from '@kubernetes/client-node';
import { limitMs } from '../../../process/timeouts.ts';
import { accessModes, type OwnSettings } from '../../../sdk/own-storage.ts';
import type { Scope } from '../../../sdk/scope.ts';
import type { Offer } from '../../../sdk/volumes.ts';
import type { Api } from '../api.ts';
import type { KubernetesCluster } from '../cluster.ts';
import { podsOfDriver } from '../diagnosis/driver-pods.ts';
import { isNodePlugin, isRegistered } from '../diagnosis/node-plugin.ts';
import { driverNames, named, type StorageState } from '../diagnosis/storage-state.ts';
import { snapshotClassOf } from './snapshots.ts';
import { hasCapacity, isAllowed } from './topology.ts';
import type { StorageView } from './view.ts';

const WITNESS: OwnSettings = { accessModes: [...accessModes], volumeModes: ['Filesystem', 'Block'] };

function nodesServed(state: StorageState, storageClass: V1StorageClass, names: string[]): string[] {
  const driver = storageClass.provisioner;
  const isCsi =
    named(state.csiDrivers, driver) ??
    state.nodes.some(({ metadata }) => isRegistered(state, driver, metadata?.name ?? ''));
  return names.filter((name) => {
    const node = named(state.nodes, name);
    return node && isAllowed(storageClass, node) && (!isCsi || isRegistered(state, driver, name));
  });
}

export function isRollingOut(sets: V1DaemonSet[], driver: string, allDrivers: string[]): boolean {
  const plugins = sets.flatMap(({ spec: { template: { spec } = {} } = {}, status }) =>
    spec && isNodePlugin(spec) ? { spec, status } : [],
  );
  return podsOfDriver(plugins, driver, allDrivers).some(
    ({ status }) => (status?.numberReady ?? 0) < (status?.desiredNumberScheduled ?? 0),
  );
}

/** The scheduler puts no pod of a class that binds late on a node for which its driver reports no free storage. */
async function withCapacity(
  api: Api,
  state: StorageState,
  storageClass: V1StorageClass,
  names: string[],
): Promise<string[]> {
  const isReported = named(state.csiDrivers, storageClass.provisioner)?.spec.storageCapacity;
  if (!isReported || storageClass.volumeBindingMode !== 'WaitForFirstConsumer') return names;
  const all = await api.list<V1CSIStorageCapacity>({ apiVersion: 'storage.k8s.io/v1', kind: 'CSIStorageCapacity' });
  const reports = all.filter(({ storageClassName }) => storageClassName === storageClass.metadata?.name);
  return names.filter((name) => hasCapacity(reports, named(state.nodes, name) ?? {}));
}

/** What a class promises. A driver of ours has no settings in the target, so its flags speak for it. */
export async function offerOf(
  cluster: KubernetesCluster,
  view: StorageView,
  scope: Scope,
  storageClass: V1StorageClass,
  ours?: { args: string[] },
): Promise<Offer> {
  const { api, connection, deployment } = cluster;
  const name = storageClass.metadata?.name ?? '';
  const settings = ours ? { ...WITNESS, clone: ours.args.includes('--clone') } : deployment.ownSettings?.[name];
  const all = connection.nodes.map((node) => node.name);
  const start = cluster.firstOffers.get(name) ?? performance.now();
  cluster.firstOffers.set(name, start);
  // A driver that is still rolling out would otherwise serve other nodes in each run.
  const look = async (): Promise<string[] | undefined> => {
    const state = await view('csiNodes', 'csiDrivers', 'nodes');
    const soFar = nodesServed(state, storageClass, all);
    if (ours || soFar.length === all.length || performance.now() - start >= limitMs('stalledStep')) return soFar;
    const sets = await api.list<V1DaemonSet>({ apiVersion: 'apps/v1', kind: 'DaemonSet' });
    return isRollingOut(sets, storageClass.provisioner, driverNames(state)) ? undefined : soFar;
  };
  const served = await scope.waitFor(`the node plugins of ${name} to start`, look, { intervalMs: 1000 });
  return {
    name,
    driver: storageClass.provisioner,
    accessModes: settings?.accessModes ?? ['ReadWriteOnce'],
    block: settings?.volumeModes?.includes('Block') ?? false,
    lateBinding: storageClass.volumeBindingMode === 'WaitForFirstConsumer',
    mountOptions: storageClass.mountOptions ?? [],
    expansion: storageClass.allowVolumeExpansion ?? false,
    snapshots: (await snapshotClassOf(cluster, name, storageClass.provisioner)) !== undefined,
    clone: settings?.clone ?? false,
    nodes: await withCapacity(api, await view(), storageClass, served),
  };
}
