import { driverName, type Deployment, type Driver } from '../../sdk/deployment.ts';
import { unsupported } from '../../sdk/verdict.ts';
import type { Access, Volume, VolumeRequest } from '../../sdk/volumes.ts';
import type { Mount } from '../../sdk/workloads.ts';

// Nomad counts claims by allocation, so its single-node mode keeps both of Kubernetes' promises.
const ACCESS_MODES: Record<Access, string> = {
  ReadWriteOnce: 'single-node-writer',
  ReadWriteOncePod: 'single-node-writer',
  ReadWriteMany: 'multi-node-multi-writer',
  ReadOnlyMany: 'multi-node-reader-only',
};
const BYTES = 16 << 20;
/** Most cloud disks come no smaller. */
const DEFAULT_OWN_SIZE = '1GiB';

export function ownSize({ ownSizes }: Deployment, plugin: string): string {
  return new Map(Object.entries(ownSizes)).get(plugin) ?? DEFAULT_OWN_SIZE;
}

/** A size as Nomad's volume files write it: `10GiB` counts in powers of 1024, and `10GB` in powers of 1000. */
export function bytesOf(size: string): number {
  const [, amount, unit = '', binary] = /^([\d.]+) ?([MGT])(i?)B?$/.exec(size) ?? [];
  if (amount === undefined) throw new Error(`"${size}" is no size such as 10GiB.`);
  return Math.ceil(Number(amount) * (binary ? 1024 : 1000) ** ('MGT'.indexOf(unit) + 2));
}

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

export function ourProvider(driver: Driver, size?: string): Provider {
  const bytes = size === undefined ? BYTES : bytesOf(size);
  const fields = { PluginID: driverName(driver), RequestedCapacityMin: bytes, RequestedCapacityMax: bytes };
  return { fields, parameters: driver.parameters, fsType: driver.fsType };
}

/** The user's plugin, which may round the size up, and must put the volume where its jobs will run. */
export function ownProvider(PluginID: string, Segments: Record<string, string>, size: string): Provider {
  const where = Object.keys(Segments).length > 0 && { RequestedTopologies: { Required: [{ Segments }] } };
  return { fields: { PluginID, RequestedCapacityMin: bytesOf(size), ...where } };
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
