import { driverName, type Deployment, type Driver } from '../../sdk/deployment.ts';
import type { OwnSettings } from '../../sdk/own-storage.ts';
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

export function settingsOf({ ownSettings = {} }: Deployment, plugin: string): OwnSettings {
  return new Map(Object.entries(ownSettings)).get(plugin) ?? {};
}

/** A size as Nomad's volume files write it: `10GiB` counts in powers of 1024, and `10GB` in powers of 1000. */
export function bytesOf(size: string): number {
  if (/^\d+$/.test(size)) return Number(size);
  const [, amount, unit = '', binary] = /^([\d.]+) ?([MGT])(i?)B?$/.exec(size) ?? [];
  if (amount === undefined) throw new Error(`"${size}" is not a size such as 10GiB.`);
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
  plugin: string;
  bytes: number;
  /** Whether the plugin may round the size up. */
  roundsUp?: boolean;
  /** Where it must put the volume. */
  topology?: Record<string, string>;
  parameters?: Record<string, string>;
  secrets?: Record<string, string>;
  fsType?: string;
  mountFlags?: string[];
}

export function ourProvider(driver: Driver, size?: string): Provider {
  const { parameters, fsType, mountOptions: mountFlags } = driver;
  return {
    plugin: driverName(driver),
    bytes: size === undefined ? BYTES : bytesOf(size),
    parameters,
    fsType,
    mountFlags,
  };
}

export function ownProvider(
  deployment: Deployment,
  plugin: string,
  topology: Record<string, string>,
  size?: string,
): Provider {
  const { parameters, secrets } = settingsOf(deployment, plugin);
  return { plugin, bytes: bytesOf(size ?? ownSize(deployment, plugin)), roundsUp: true, topology, parameters, secrets };
}

/** What creating, registering or expanding a volume sends. */
export function volumeSpec({ name, request }: Volume, Namespace: string, provider: Provider): object {
  const fsType = request.block || request.fsType === 'none' ? undefined : (request.fsType ?? provider.fsType);
  const { plugin, bytes, roundsUp, topology: Segments = {}, secrets } = provider;
  const flags = request.block ? undefined : provider.mountFlags;
  return {
    PluginID: plugin,
    RequestedCapacityMin: bytes,
    ...(!roundsUp && { RequestedCapacityMax: bytes }),
    ...(Object.keys(Segments).length > 0 && { RequestedTopologies: { Required: [{ Segments }] } }),
    Secrets: secrets,
    ID: name,
    // The plugin sees the name, and need not take the brackets of a per_alloc id.
    Name: name.replace(/\[(\d+)\]$/, '-$1'),
    Namespace,
    RequestedCapabilities: accessOf(request).map((access) => capability(access, request)),
    Parameters: { ...provider.parameters, ...request.parameters },
    ...((fsType ?? flags) !== undefined && { MountOptions: { FSType: fsType, MountFlags: flags } }),
  };
}

export function groupVolume({ volume: { name, request }, readOnly = false, subPath }: Mount): GroupVolume {
  if (subPath !== undefined) unsupported('A volume_mount has no field for a path inside the volume.');
  const modes = accessOf(request);
  const access = modes.find((mode) => (mode === 'ReadOnlyMany') === readOnly) ?? modes[0] ?? 'ReadWriteOnce';
  return { Type: 'csi', Source: name, ReadOnly: readOnly || access === 'ReadOnlyMany', ...capability(access, request) };
}
