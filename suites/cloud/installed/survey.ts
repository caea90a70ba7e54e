import { skip, statusOf, wasServed } from '../../../harness/sdk/index.ts';
import type { Fixtures, Identity, Kube, ObjectOf } from '../../../harness/sdk/index.ts';
import { RBAC } from '../../node-auth/fixtures/grants.ts';
import { clusterNodes } from '../fixtures/cluster-nodes.ts';
import { manifestOf } from '../spec/manifests.ts';
import { candidatesAmong } from './candidates.ts';
import { leaseText, nameOfLease } from './controller.ts';
import { discover, type Discovery } from './discovery.ts';
import type { Existing } from './requirements.ts';

export interface Survey extends Discovery {
  existing: Existing;
}

const KUBE_SYSTEM = 'kube-system';

async function leaseWriters({ auditLog }: Kube): Promise<Map<string, Identity>> {
  const writers = new Map<string, Identity>();
  for (const entry of (await auditLog?.entries()) ?? []) {
    const { resource, namespace = '', name = '' } = entry.objectRef ?? {};
    if (resource !== 'leases' || entry.verb !== 'update' || !wasServed(entry)) continue;
    const { username: user, groups } = entry.impersonatedUser ?? entry.user;
    writers.set(leaseText({ namespace, name }), { user, groups });
  }
  return writers;
}

async function read({ kube, cluster, deployment }: Fixtures): Promise<Survey> {
  const inEach = async <Kind extends string>(kind: Kind, namespaces: string[]): Promise<ObjectOf<Kind>[]> =>
    (await Promise.all(namespaces.map((namespace) => kube.list({ apiVersion: 'v1', kind, namespace })))).flat();
  const [workloads, systemPods, leases, nodes, bindings] = await Promise.all([
    Promise.all(['Deployment', 'DaemonSet', 'StatefulSet'].map((kind) => kube.list({ apiVersion: 'apps/v1', kind }))),
    inEach('Pod', [KUBE_SYSTEM]),
    kube.list({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', fields: 'metadata.namespace!=kube-node-lease' }),
    clusterNodes(kube),
    kube.list({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRoleBinding' }),
  ]);
  const objects = [...workloads.flat(), ...systemPods].flatMap(manifestOf);
  const homes = candidatesAmong(objects).map(({ account }) => account.namespace);
  const elsewhere = [...new Set(homes)].filter((namespace) => namespace !== KUBE_SYSTEM);
  const [pods, configMaps, accounts] = await Promise.all([
    inEach('Pod', elsewhere),
    inEach('ConfigMap', homes.length > 0 ? [KUBE_SYSTEM, ...elsewhere] : []),
    inEach('ServiceAccount', homes.length > 0 ? [KUBE_SYSTEM] : []),
  ]);
  const snapshot = {
    version: cluster.version,
    candidates: candidatesAmong(objects, configMaps.flatMap(manifestOf)),
    pods: [...systemPods, ...pods],
    leases,
    providerIds: nodes.flatMap(({ spec }) => spec?.providerID ?? []),
    boundUsers: bindings.flatMap(({ subjects = [] }) =>
      subjects.flatMap(({ kind, name }) => (kind === 'User' ? name : [])),
    ),
    leaseWriters: homes.length > 0 ? await leaseWriters(kube) : new Map<string, Identity>(),
  };
  const existing = {
    accounts: accounts.map(({ metadata }) => metadata?.name ?? ''),
    leases: leases.map(nameOfLease).map(leaseText),
    configMaps: configMaps.map(({ metadata }) => `${metadata?.namespace}/${metadata?.name}`),
  };
  return { ...discover(snapshot, deployment.installedCloudController ?? {}), existing };
}

/** For `catch`: a limited user's refusal says nothing about the controller. */
export function skipIfRefused(error: unknown): never {
  if (statusOf(error) === 403) skip(`The kubeconfig's user may not look into the cloud controller: ${String(error)}`);
  throw error;
}

/** Finds the installed controllers. It only reads, and reads no Secret. */
export function surveyControllers(fixtures: Fixtures): Promise<Survey> {
  return read(fixtures).catch(skipIfRefused);
}
