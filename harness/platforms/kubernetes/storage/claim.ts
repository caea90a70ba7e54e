import type { V1PersistentVolumeClaimSpec, V1Volume } from '@kubernetes/client-node';
import { driverFor, driverName, type Deployment } from '../../../sdk/deployment.ts';
import type { DriverProfile, VolumeRequest } from '../../../sdk/volumes.ts';
import type { Mount } from '../../../sdk/workloads.ts';
import type { TimeoutName } from '../../../process/timeouts.ts';
import { className } from './csi-driver.ts';
import { SNAPSHOT_GROUP } from './snapshot-api.ts';

/** Undefined for a volume of a class that is not ours. */
export function ourProfile({ driver = 'csi', own }: VolumeRequest): DriverProfile | undefined {
  return own === undefined && driver !== 'cluster-default' ? driver : undefined;
}

/** Storage that is not ours may be a cloud's, and gets far longer. */
export function limitFor(...requests: VolumeRequest[]): TimeoutName {
  return requests.every(ourProfile) ? 'wait' : 'volume';
}

/** `theirClass` is the class that will serve the claim, where it is not one of ours. */
export function claimSpec(
  request: VolumeRequest,
  deployment: Deployment,
  theirClass = request.own,
): V1PersistentVolumeClaimSpec {
  const isOnlyShared = deployment.ownSettings?.[theirClass ?? '']?.accessModes?.includes('ReadWriteOnce') === false;
  const {
    own,
    access = isOnlyShared ? 'ReadWriteMany' : 'ReadWriteOnce',
    fsType = 'ext4',
    block,
    size,
    from,
  } = request;
  const ours = ourProfile(request);
  return {
    accessModes: [access].flat(),
    volumeMode: block ? 'Block' : 'Filesystem',
    storageClassName: ours ? className(driverFor(deployment, ours), fsType) : own,
    ...(from && {
      dataSource:
        'of' in from
          ? { apiGroup: SNAPSHOT_GROUP, kind: 'VolumeSnapshot', name: from.name }
          : { kind: 'PersistentVolumeClaim', name: from.name },
    }),
    resources: { requests: { storage: size ?? (ours ? '4Mi' : (deployment.ownSizes[theirClass ?? ''] ?? '1Gi')) } },
  };
}

/** How a pod names the volume. */
export function volumeSource({ volume, readOnly }: Mount, deployment: Deployment): Omit<V1Volume, 'name'> {
  const { lifetime = 'persistent', driver = 'csi', fsType = 'ext4' } = volume.request;
  if (lifetime === 'persistent') return { persistentVolumeClaim: { claimName: volume.name, readOnly } };
  if (lifetime === 'ephemeral') {
    return { ephemeral: { volumeClaimTemplate: { spec: claimSpec(volume.request, deployment) } } };
  }
  if (driver === 'cluster-default') throw new Error('An inline volume names a driver, not a StorageClass.');
  const name = driverName(driverFor(deployment, driver));
  return { csi: { driver: name, fsType: fsType === 'none' ? undefined : fsType, readOnly } };
}
