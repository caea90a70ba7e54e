import type { KubernetesObject, V1ServiceAccount } from '@kubernetes/client-node';
import type { Installer, Site } from '../checks/binding.ts';
import type { Need } from '../checks/check.ts';
import type { KubernetesConnection } from '../checks/connection.ts';
import { driverName } from '../checks/deployment.ts';
import { thisProcess } from '../checks/run-owner.ts';
import { Scope } from '../checks/scope.ts';
import { messageOf, RUN_LABEL } from './api.ts';
import { driverObjects, PLUGIN_ACCOUNT, sidecarsOf, socketDirectory } from './csi-driver.ts';
import { sidecarAccess } from './csi-rbac.ts';
import { onNodeFile } from './errand.ts';
import { copyPullSecrets } from './pull-secrets.ts';
import { abandonedRuns, OWNER_ANNOTATION, removeRun } from './removal.ts';
import { DRIVER_NAMESPACE, openSite, WORKLOAD_ACCOUNT, type KubernetesSite } from './site.ts';

/** Without a level, the cluster's own default holds. */
function namespace(name: string, level: 'baseline' | 'privileged' | undefined): KubernetesObject {
  const labels: Record<string, string> = level ? { 'pod-security.kubernetes.io/enforce': level } : {};
  return {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name, labels, annotations: { [OWNER_ANNOTATION]: thisProcess() } },
  };
}

function account(inNamespace: string, name: string): V1ServiceAccount {
  return { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: inNamespace, name } };
}

async function applyAll({ api }: KubernetesSite, objects: KubernetesObject[]): Promise<void> {
  // All of them end before a failure is thrown, or the clean-up could miss one.
  const outcomes = await Promise.allSettled(objects.map((object) => api.apply(object)));
  for (const [index, outcome] of outcomes.entries()) {
    if (outcome.status === 'fulfilled') continue;
    const { kind, metadata } = objects[index] ?? {};
    throw new Error(`Could not create ${kind} ${metadata?.name}: ${messageOf(outcome.reason)}`);
  }
}

/** It waits for nothing: a driver that never comes up is a verdict, for a check to give. */
async function install(site: KubernetesSite): Promise<void> {
  const { api, connection, deployment } = site;
  const { drivers } = deployment;
  const { borrowed } = connection;
  if (borrowed) for (const run of await abandonedRuns(api)) await removeRun(api, run);

  const namespaces = [site.namespace, ...(drivers.length > 0 ? [DRIVER_NAMESPACE] : [])];
  const level = borrowed?.disposable === false ? undefined : 'baseline';
  await applyAll(
    site,
    namespaces.map((name) => namespace(name, name === DRIVER_NAMESPACE ? 'privileged' : level)),
  );
  for (const name of namespaces) await copyPullSecrets(site, name);
  await applyAll(site, [
    account(site.namespace, WORKLOAD_ACCOUNT),
    ...(drivers.length > 0 ? [account(DRIVER_NAMESPACE, PLUGIN_ACCOUNT)] : []),
    ...[...new Set(drivers.flatMap(sidecarsOf))].flatMap((sidecar) =>
      sidecarAccess(sidecar, sidecar === 'csi-attacher' ? deployment.attacherLacks : []),
    ),
  ]);
  await applyAll(
    site,
    drivers.flatMap((driver) => driverObjects(driver, site)),
  );
}

function planned({ namespace: name, connection, deployment }: KubernetesSite, needs: Set<Need>): string[] {
  const { drivers, ownStorage } = deployment;
  const when = (condition: boolean, line: string): string[] => (condition ? [line] : []);
  return [
    `the namespace ${name}, with pods, claims, accounts, Secrets and ConfigMaps`,
    'PersistentVolumes and VolumeAttachments with no storage behind them, as the checks need them',
    ...when(
      !connection.auditLog,
      'where the release has them, admission rules that refuse only requests about those objects',
    ),
    ...when(connection.nodes.length === 1, 'a Node with no machine, to stand for "another node"'),
    ...when(needs.has('probe'), 'a volume of 1 GiB from the default StorageClass'),
    ...when(needs.has('own-storage'), `volumes of 1 GiB from ${ownStorage.join(', ')}`),
    ...when(
      drivers.length > 0,
      `privileged CSI drivers in ${DRIVER_NAMESPACE}, with their classes and roles: ${drivers.map(driverName).join(', ')}`,
    ),
    ...when(needs.has('disposable'), 'a bootstrap token, and certificates for a made-up node that last ten minutes'),
    ...when(needs.has('cloud'), 'a cloud controller with its accounts and roles, and Services and Nodes for it'),
  ];
}

/** Ends our drivers, and removes their state and their sockets' folders from the nodes. Returns what is left. */
async function clearNodes(site: KubernetesSite): Promise<string[]> {
  const { api, connection, deployment } = site;
  if (deployment.drivers.length === 0) return [];
  const own = { namespace: DRIVER_NAMESPACE, labels: `${RUN_LABEL}=${site.namespace}` };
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
    const { error } = await onNodeFile(site, scope, { node, path, op: 'remove' }).catch((cause: unknown) => ({
      error: messageOf(cause),
    }));
    return error === undefined ? [] : [`${path} on ${node}: ${error}`];
  });
  return (await Promise.all(left)).flat();
}

export function kubernetesInstaller(cluster: Site<KubernetesConnection>): Installer {
  const site = openSite(cluster);
  return {
    planned: (needs) => planned(site, needs),
    install: () => install(site),
    remove: () =>
      removeRun(site.api, site.namespace, () => clearNodes(site)).then((left) =>
        left.map((object) => ({ object, reason: 'It is still there.' })),
      ),
  };
}
