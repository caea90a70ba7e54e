import type { V1PersistentVolume, V1StorageClass } from '@kubernetes/client-node';

export const DEFAULT_CLASS = 'storageclass.kubernetes.io/is-default-class';
const BETA_DEFAULT_CLASS = 'storageclass.beta.kubernetes.io/is-default-class';

/** As the API server chooses: of several the newest, and of those the first by name. */
export function defaultClassOf(classes: V1StorageClass[]): V1StorageClass | undefined {
  const createdAt = ({ metadata }: V1StorageClass): number => new Date(metadata?.creationTimestamp ?? 0).getTime();
  return classes
    .filter(({ metadata }) =>
      [DEFAULT_CLASS, BETA_DEFAULT_CLASS].some((key) => metadata?.annotations?.[key] === 'true'),
    )
    .toSorted(
      (one, other) =>
        createdAt(other) - createdAt(one) || ((one.metadata?.name ?? '') < (other.metadata?.name ?? '') ? -1 : 1),
    )[0];
}

/** Names the provisioner that made a PersistentVolume. One that was made by hand lacks it. */
export const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';

/** The in-tree sources that Kubernetes hands to a CSI driver, which it marks on their volumes. */
const MIGRATED_TO = 'pv.kubernetes.io/migrated-to';

/** The CSI driver that serves a volume, and its file system. A class with an in-tree name makes an in-tree volume. */
export function csiSourceOf(volume: V1PersistentVolume): { driver: string; fsType?: string } | undefined {
  const { metadata, spec = {} } = volume;
  if (spec.csi) return spec.csi;
  const driver = metadata?.annotations?.[MIGRATED_TO];
  const source =
    spec.awsElasticBlockStore ??
    spec.gcePersistentDisk ??
    spec.azureDisk ??
    spec.cinder ??
    spec.vsphereVolume ??
    spec.portworxVolume;
  return driver === undefined ? undefined : { driver, fsType: source?.fsType };
}
