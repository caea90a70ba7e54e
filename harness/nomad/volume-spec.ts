import { driverName, type Driver } from '../checks/deployment.ts';
import { unsupported } from '../checks/verdict.ts';
import type { Access, Volume, VolumeRequest } from '../checks/volumes.ts';
import type { Mount } from '../checks/workloads.ts';

// Nomad counts claims by allocation, so its single-node mode keeps both of Kubernetes' promises.
const ACCESS_MODES: Record<Access, string> = {
  ReadWriteOnce: 'single-node-writer',
  ReadWriteOncePod: 'single-node-writer',
  ReadWriteMany: 'multi-node-multi-writer',
  ReadOnlyMany: 'multi-node-reader-only',
};
const BYTES = 16 << 20;
/** Cloud disks come no smaller. */
const OWN_BYTES = 1 << 30;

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

/** What a volume's specification takes from its plugin. */
export interface Provider {
  fields: object;
  parameters?: Record<string, string>;
  fsType?: string | undefined;
}

export function ourProvider(driver: Driver): Provider {
  const fields = { PluginID: driverName(driver), RequestedCapacityMin: BYTES, RequestedCapacityMax: BYTES };
  return { fields, parameters: driver.parameters, fsType: driver.fsType };
}

/** The user's plugin, which may round the size up, and must put the volume where its jobs will run. */
export function ownProvider(PluginID: string, Segments: Record<string, string>): Provider {
  const where = Object.keys(Segments).length > 0 && { RequestedTopologies: { Required: [{ Segments }] } };
  return { fields: { PluginID, RequestedCapacityMin: OWN_BYTES, ...where } };
}

/** What creating or registering a volume sends. */
export function volumeSpec({ name, request }: Volume, Namespace: string, provider: Provider): object {
  const fsType = request.block || request.fsType === 'none' ? undefined : (request.fsType ?? provider.fsType);
  return {
    ...provider.fields,
    ID: name,
    // The plugin sees the name, and need not take the brackets of a per_alloc id.
    Name: name.replace(/\[(\d+)\]$/, '-$1'),
    Namespace,
    RequestedCapabilities: accessOf(request).map((access) => capability(access, request)),
    Parameters: { ...provider.parameters, ...request.parameters },
    ...(fsType !== undefined && { MountOptions: { FSType: fsType } }),
  };
}

export function groupVolume({ volume: { name, request }, readOnly = false, subPath }: Mount): GroupVolume {
  if (subPath !== undefined) unsupported('A volume_mount has no field for a path inside the volume.');
  const modes = accessOf(request);
  const access = modes.find((mode) => (mode === 'ReadOnlyMany') === readOnly) ?? modes[0] ?? 'ReadWriteOnce';
  return { Type: 'csi', Source: name, ReadOnly: readOnly || access === 'ReadOnlyMany', ...capability(access, request) };
}
