// What seatrial installs so that its own driver can take snapshots.
import type { KubernetesObject, V1Deployment } from '@kubernetes/client-node';
import { notYet, waitFor } from '../../../process/waiting.ts';
import { driverName, type Driver } from '../../../sdk/deployment.ts';
import type { Api } from '../api.ts';
import { hasRole } from '../diagnosis/sidecar-roles.ts';

export const SNAPSHOT_GROUP = 'snapshot.storage.k8s.io';
export const SNAPSHOT_API = `${SNAPSHOT_GROUP}/v1`;
export const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };

const PLURALS = {
  VolumeSnapshot: 'volumesnapshots',
  VolumeSnapshotContent: 'volumesnapshotcontents',
  VolumeSnapshotClass: 'volumesnapshotclasses',
};

/** It validates nothing: only seatrial and the makers' own controllers write these objects. */
function definition(kind: string, plural: string): KubernetesObject & { spec: object } {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    ...CRD,
    metadata: {
      name: `${plural}.${SNAPSHOT_GROUP}`,
      annotations: { 'api-approved.kubernetes.io': 'unapproved, installed for one run of seatrial' },
    },
    spec: {
      group: SNAPSHOT_GROUP,
      scope: kind === 'VolumeSnapshot' ? 'Namespaced' : 'Cluster',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }],
    },
  };
}

async function hasAController(api: Api): Promise<boolean> {
  const lists = ['Deployment', 'StatefulSet'].map((kind) =>
    api.listIfServed<V1Deployment>({ apiVersion: 'apps/v1', kind }),
  );
  const pods = (await Promise.all(lists)).flat().flatMap(({ spec }) => spec?.template.spec ?? []);
  return pods.some((pod) => hasRole(pod, 'snapshot-controller'));
}

/** Returns false where the cluster has the definitions or their controller. It must then bring both itself. */
export async function installSnapshotDefinitions(api: Api): Promise<boolean> {
  if (!(await api.serves(CRD.apiVersion, CRD.kind))) return false;
  const definitions = Object.entries(PLURALS).map(([kind, plural]) => definition(kind, plural));
  if ((await Promise.all(definitions.map((one) => api.get(one)))).some(Boolean)) return false;
  if (await hasAController(api)) return false;
  for (const one of definitions) await api.apply(one);
  for (const kind of Object.keys(PLURALS)) {
    const look = async (): Promise<unknown> => (await api.serves(SNAPSHOT_API, kind)) || notYet('it is not served');
    await waitFor(`the kind ${kind}`, look, { limit: 'apiServerCache', intervalMs: 200 });
  }
  return true;
}

export function snapshotClass(driver: Driver): KubernetesObject & { driver: string; deletionPolicy: string } {
  const metadata = { name: `seatrial-${driver.id}` };
  return {
    apiVersion: SNAPSHOT_API,
    kind: 'VolumeSnapshotClass',
    metadata,
    driver: driverName(driver),
    deletionPolicy: 'Delete',
  };
}
