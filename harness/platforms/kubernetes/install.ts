import type { KubernetesObject } from '@kubernetes/client-node';
import type { Installer, Leftover, ClusterContext } from '../../sdk/cluster-context.ts';
import type { Need } from '../../sdk/check.ts';
import type { KubernetesConnection } from '../../sdk/connection.ts';
import { driverName } from '../../sdk/deployment.ts';
import { Scope } from '../../sdk/scope.ts';
import { together } from '../../process/command.ts';
import { debugError } from '../../process/debug-log.ts';
import { messageOf, type Api } from './api.ts';
import { RUN_LABEL } from './pod-defaults.ts';
import {
  driverObjects,
  PLUGIN_ACCOUNT,
  sidecarsOf,
  snapshotController,
  socketDirectory,
} from './storage/csi-driver.ts';
import { privilegedSccAccess, serviceAccount, sidecarAccess } from './storage/csi-rbac.ts';
import { installSnapshotDefinitions, SNAPSHOT_API, snapshotClass } from './storage/snapshot-api.ts';
import { onNodeFile } from './node-debug-pod.ts';
import { OtherRuns } from './clean-up/other-runs.ts';
import { levelLabels } from './pod-security.ts';
import { copyPullSecrets } from './pull-secrets.ts';
import { awaitServiceProxy } from './service-proxy.ts';
import { removeRun } from './clean-up/removal.ts';
import { ownerAnnotations, RunLease } from './clean-up/run-lease.ts';
import { DRIVER_NAMESPACE, openCluster, WORKLOAD_ACCOUNT, type KubernetesCluster } from './cluster.ts';

/** Without a level, the cluster's own default holds. */
function namespace(name: string, level: 'baseline' | 'privileged' | undefined): KubernetesObject {
  const labels = level ? levelLabels(level) : {};
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels, annotations: ownerAnnotations() } };
}

async function applyAll(api: Api, objects: KubernetesObject[]): Promise<void> {
  await together(objects.map((object) => api.apply(object)));
}

/** Installs the snapshot CRDs if a driver of ours needs them and the cluster has none. Returns what else it takes. */
async function forSnapshots(cluster: KubernetesCluster): Promise<KubernetesObject[]> {
  const { api, deployment } = cluster;
  const drivers = deployment.drivers.filter(({ snapshots }) => snapshots);
  if (drivers.length === 0) return [];
  const isOurs = await installSnapshotDefinitions(api);
  if (!(await api.serves(SNAPSHOT_API, 'VolumeSnapshotClass'))) return [];
  const classes = drivers.map(snapshotClass);
  if (!isOurs || !deployment.snapshotController) return classes;
  await applyAll(api, sidecarAccess('snapshot-controller'));
  return [...classes, snapshotController(cluster)];
}

/** It waits for no pod of ours: a driver that never comes up is a verdict, for a check to give. */
async function install(cluster: KubernetesCluster): Promise<void> {
  const { api, deployment } = cluster;
  const { drivers, images } = deployment;
  const startsPods = cluster.connection.capabilities.temporary && Object.keys(images).length > 0;
  const namespaces = [cluster.namespace, ...(drivers.length > 0 ? [DRIVER_NAMESPACE] : [])];
  if (drivers.length > 0) {
    await api.apply(namespace(DRIVER_NAMESPACE, 'privileged'));
    const hasSccs = await api.serves('security.openshift.io/v1', 'SecurityContextConstraints');
    if (hasSccs) await applyAll(api, privilegedSccAccess());
  }
  for (const name of namespaces) await copyPullSecrets(cluster, name);
  await applyAll(api, [
    serviceAccount(cluster.namespace, WORKLOAD_ACCOUNT),
    ...(drivers.length > 0 ? [serviceAccount(DRIVER_NAMESPACE, PLUGIN_ACCOUNT)] : []),
    ...[...new Set(drivers.flatMap(sidecarsOf))].flatMap((sidecar) =>
      sidecarAccess(sidecar, sidecar === 'csi-attacher' ? deployment.attacherLacks : []),
    ),
  ]);
  const objects = [...(await forSnapshots(cluster)), ...drivers.flatMap((driver) => driverObjects(driver, cluster))];
  if (startsPods) await awaitServiceProxy(cluster);
  await applyAll(api, objects);
}

function planned({ namespace: name, connection, deployment }: KubernetesCluster, needs: Set<Need>): string[] {
  const { drivers } = deployment;
  const when = (condition: boolean, line: string): string[] => (condition ? [line] : []);
  return [
    `the namespace ${name}, with a Lease, pods, claims, accounts, Secrets and ConfigMaps`,
    'PersistentVolumes and VolumeAttachments with no storage behind them, as the checks need them',
    ...when(
      !connection.auditLog,
      'where the release has them, admission rules that refuse only requests about those objects',
    ),
    ...when(connection.nodes.length === 1, 'a Node with no machine, to stand for "another node"'),
    ...when(needs.has('probe'), 'a volume of 1 GiB from the default StorageClass'),
    ...when(
      drivers.length > 0,
      `privileged CSI drivers in ${DRIVER_NAMESPACE}, with their classes and roles: ${drivers.map(driverName).join(', ')}`,
    ),
    ...when(
      drivers.some(({ snapshots }) => snapshots),
      'the snapshot CRDs and their controller, unless the cluster has either',
    ),
    ...when(
      needs.has('disposable') && needs.has('probe'),
      "where the cluster's volumes call for programs of the nodes, a privileged pod on each that looks for them",
    ),
    ...when(needs.has('disposable'), 'a bootstrap token, and certificates for a made-up node that last ten minutes'),
    ...when(needs.has('cloud'), 'a cloud controller with its accounts and roles, and Services and Nodes for it'),
    ...when(needs.has('load-balancer'), 'a Service with a real load balancer, which may cost money'),
  ];
}

/** Ends our drivers, and removes their state and their sockets' folders from the nodes. Returns what is left. */
async function clearNodes(cluster: KubernetesCluster): Promise<Leftover[]> {
  const { api, connection, deployment } = cluster;
  if (deployment.drivers.length === 0) return [];
  const own = { namespace: DRIVER_NAMESPACE, labels: `${RUN_LABEL}=${cluster.namespace}` };
  const running = await api.listIfServed({ apiVersion: 'apps/v1', kind: 'Deployment', ...own });
  if (running.length === 0) return [];
  await Promise.all(running.map((object) => api.remove(object)));
  const scope = new Scope();
  const places = [...new Set(deployment.drivers.flatMap(({ nodes }) => nodes))].flatMap((node) => {
    const sockets = deployment.drivers
      .filter(({ nodes }) => nodes.includes(node))
      .map((one) => socketDirectory(one, deployment));
    return [connection.sharedDirectory, ...sockets].map((path) => ({ node, path }));
  });
  const left = places.map(async ({ node, path }) => {
    const { error } = await onNodeFile(cluster, scope, { node, path, op: 'remove' }).catch((cause: unknown) => ({
      error: messageOf(cause),
    }));
    return error === undefined ? [] : [{ object: `${path} on ${node}`, reason: error }];
  });
  return (await Promise.all(left)).flat();
}

export function kubernetesInstaller(context: ClusterContext<KubernetesConnection>): Installer {
  const cluster = openCluster(context);
  const { api, connection, deployment, namespace: run } = cluster;
  let lease: RunLease | undefined;
  let others: OtherRuns | undefined;
  return {
    planned: (needs) => planned(cluster, needs),
    async install() {
      const sentAt = Date.now();
      // Before all else: an object whose run has no namespace is a dead run's.
      const created = await api.apply(namespace(run, connection.capabilities.disposable ? 'baseline' : undefined));
      if (!connection.capabilities.temporary) {
        lease = await RunLease.acquire(api, created, sentAt);
        others = new OtherRuns(api, run, lease);
        await others.removeDead();
        if (deployment.drivers.length > 0) await others.freeDrivers();
      }
      await install(cluster);
    },
    loss: async () => lease?.loss(),
    async remove() {
      using _renewed = lease;
      const files = (): Promise<Leftover[]> =>
        clearNodes(cluster).catch((error: unknown) => [
          { object: `The drivers' files in ${connection.sharedDirectory}`, reason: messageOf(error) },
        ]);
      const left = await removeRun(api, run, { afterStorage: files, waitsForStorage: true });
      // The Lease of a run that was killed just before this one began has run out by now.
      await others?.removeDead().catch((error: unknown) => debugError('the removal of earlier runs', error));
      return [...left, ...(others?.leftovers ?? [])];
    },
  };
}
