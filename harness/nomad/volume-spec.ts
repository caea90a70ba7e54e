import { driverName, type Driver } from '../checks/deployment.ts';
import { unsupported } from '../checks/verdict.ts';
import type { Access, VolumeRequest } from '../checks/volumes.ts';
import type { Mount } from '../checks/workloads.ts';
import { NAMESPACE } from './api.ts';

// Nomad counts claims by allocation, so its single-node mode keeps both of Kubernetes' promises.
const ACCESS_MODES: Record<Access, string> = {
  ReadWriteOnce: 'single-node-writer',
  ReadWriteOncePod: 'single-node-writer',
  ReadWriteMany: 'multi-node-multi-writer',
  ReadOnlyMany: 'multi-node-reader-only',
};
const BYTES = 16 << 20;

/** A `volume` block of a group. */
export interface GroupVolume {
  Type: 'csi' | 'host';
  Source: string;
  ReadOnly?: boolean;
  PerAlloc?: boolean;
  AccessMode?: string;
  AttachmentMode?: string;
}

export function volumePath(id: string): string {
  return `volume/csi/${encodeURIComponent(id)}`;
}

function accessOf(request: VolumeRequest): Access[] {
  return [request.access ?? 'ReadWriteOnce'].flat();
}

function capability(access: Access, { block }: VolumeRequest): { AccessMode: string; AttachmentMode: string } {
  return { AccessMode: ACCESS_MODES[access], AttachmentMode: block ? 'block-device' : 'file-system' };
}

/** What creating or registering a volume sends. */
export function volumeSpec(id: string, driver: Driver, request: VolumeRequest): object {
  const fsType = request.block || request.fsType === 'none' ? undefined : (request.fsType ?? driver.fsType);
  return {
    ID: id,
    // The plugin sees the name, and need not take the brackets of a per_alloc id.
    Name: id.replace(/\[(\d+)\]$/, '-$1'),
    Namespace: NAMESPACE,
    PluginID: driverName(driver),
    RequestedCapabilities: accessOf(request).map((access) => capability(access, request)),
    RequestedCapacityMin: BYTES,
    RequestedCapacityMax: BYTES,
    Parameters: { ...driver.parameters, ...request.parameters },
    ...(fsType !== undefined && { MountOptions: { FSType: fsType } }),
  };
}

export function groupVolume({ volume: { name, request }, readOnly = false, subPath }: Mount): GroupVolume {
  if (subPath !== undefined) unsupported('A volume_mount has no field for a path inside the volume.');
  const modes = accessOf(request);
  const access = modes.find((mode) => (mode === 'ReadOnlyMany') === readOnly) ?? modes[0] ?? 'ReadWriteOnce';
  return { Type: 'csi', Source: name, ReadOnly: readOnly || access === 'ReadOnlyMany', ...capability(access, request) };
}
