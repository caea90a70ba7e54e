import { z } from 'zod';
import type { accessModes } from './own-storage.ts';

/**
 * The CSI drivers that a check can ask for. `csi…` is csi-hostpath where it can be had, and otherwise witness.
 * - `csi`: attaches; the default fsGroup policy.
 * - `csi-policy-file`, `csi-policy-none`: no attachment; that fsGroup policy.
 * - `witness`: attaches to every node, and records its calls.
 * - `witness-mount-group`: no attachment; applies the group itself.
 * - `witness-limited`: no attachment; one volume to a node.
 * - `witness-storage`: no attachment; on two nodes; offers all that the `storage` area checks.
 * - `witness-topology`: no attachment; on two nodes; binds late, and pins each volume to one of them.
 * - `witness-slow`: on one node; its first call to attach a volume takes ten seconds, and is recorded when it begins.
 */
export const driverProfiles = [
  'csi',
  'csi-policy-file',
  'csi-policy-none',
  'witness',
  'witness-mount-group',
  'witness-limited',
  'witness-storage',
  'witness-topology',
  'witness-slow',
] as const;
export type DriverProfile = (typeof driverProfiles)[number];

export type Access = (typeof accessModes)[number];

export interface VolumeRequest {
  /** Default `csi`. `cluster-default` is the cluster's own default StorageClass. */
  driver?: DriverProfile | 'cluster-default';
  /** One of `ownStorage`, in place of a driver of ours. */
  own?: string;
  /** Such as `10Gi` or `500M`. Default: the target's `size` for `own`, and a few MiB on seatrial's drivers. */
  size?: string;
  /** Default ReadWriteOnce. */
  access?: Access | Access[];
  /** Default ext4. */
  fsType?: 'ext4' | 'none';
  block?: boolean;
  /** Default persistent. The others are made with the workload that mounts them, and end with it: `unsupported` on Nomad. */
  lifetime?: 'persistent' | 'inline' | 'ephemeral';
  /** Parameters for the driver. `unsupported` on Kubernetes, where they belong to the class. */
  parameters?: Record<string, string>;
  /** What it begins with: a snapshot to restore, or a volume to clone. Its size is then at least the source's. */
  from?: Snapshot | Volume;
}

export interface Snapshot {
  readonly name: string;
  /** The volume that it was taken of. */
  readonly of: Volume;
}

/** What a StorageClass or a CSI plugin promises, by the cluster's objects and the target's settings. */
export interface Offer {
  /** The name of the class or the plugin. */
  name: string;
  driver: string;
  accessModes: Access[];
  block: boolean;
  /** Whether a volume is made only when a workload needs it, for that workload's node. */
  lateBinding: boolean;
  mountOptions: string[];
  expansion: boolean;
  snapshots: boolean;
  clone: boolean;
  /** Those of the run's nodes that it should serve: its driver is registered there, and its topologies allow them. */
  nodes: string[];
}

/** A volume whose storage has grown. */
export interface Expansion {
  /** Waits until the platform reports the new size to workloads. On Kubernetes, one must have the volume mounted. */
  finished(): Promise<void>;
}

export interface Volume {
  readonly name: string;
  readonly request: VolumeRequest;
}

/** A volume of the user's own class or plugin, or of the default class. seatrial cannot look into its driver. */
export interface OwnVolume extends Volume {
  readonly isOwn?: true;
}

/** Any volume but an `OwnVolume`. */
export type SeatrialVolume = Volume & { readonly isOwn?: undefined };

/** What the cluster's own objects say about a volume, which need not be what was asked for. */
export interface Declaration {
  driver: string;
  storageClass?: string;
  fsType?: string;
  fsGroupPolicy?: string;
  /** Whether the driver says that its volumes are attached to a node. Absent for a volume that is not a CSI volume. */
  attaches?: boolean;
}

export const driverCallSchema = z.object({
  method: z.string(),
  volume: z.string(),
  node: z.string().optional(),
  code: z.string(),
  message: z.string().optional(),
  readOnly: z.boolean().optional(),
  mountGroup: z.string().optional(),
  parameters: z.record(z.string(), z.string()).optional(),
});
export type DriverCall = z.infer<typeof driverCallSchema>;

export interface Volumes {
  /** Waits until the platform has registered the driver on every node that it runs on, and returns those nodes. */
  registered(driver: DriverProfile): Promise<string[]>;
  create(request: VolumeRequest & ({ own: string } | { driver: 'cluster-default' })): Promise<OwnVolume>;
  create(request?: VolumeRequest): Promise<Volume>;
  /** What the class or plugin of such a request promises. `unsupported` if there is no default class to ask. */
  offer(request: Pick<VolumeRequest, 'driver' | 'own'>): Promise<Offer>;
  declared(volume: Volume): Promise<Declaration>;
  /** Those of the offer's nodes on which this volume can be used, by its topology. Waits until it is provisioned. */
  usableOn(volume: Volume): Promise<string[]>;
  /** Its size in bytes, as the platform reports it. */
  capacity(volume: Volume): Promise<number>;
  /** Needs `expansion`. Waits until the driver has grown it. `unsupported` if the driver refuses a volume that is in use. */
  expand(volume: Volume, bytes: number): Promise<Expansion>;
  /** Needs `snapshots`. Waits until the snapshot can be restored. */
  snapshot(volume: Volume): Promise<Snapshot>;
  /** Deletes it with the storage behind it, and waits until it is gone. */
  deleteSnapshot(snapshot: Snapshot): Promise<void>;
  /** The nodes that the volume is attached to now. */
  attachedTo(volume: Volume): Promise<string[]>;
  /** Waits until no node has the volume attached or claimed. */
  released(volume: Volume): Promise<void>;
  /** Deletes it, whatever its reclaim policy, and waits until the platform says that it is gone. */
  delete(volume: Volume): Promise<void>;
  /** What is still there of a deleted volume, in words: mounts, objects, and the storage of seatrial's drivers. */
  remains(volume: Volume): Promise<string[]>;
  /** Reads a file from the driver's own storage, not through any mount of the platform's. */
  stored(volume: SeatrialVolume, file: string): Promise<string | undefined>;
  /** The calls that the driver received for the volume, in order. Only the `witness…` drivers record them. */
  calls(volume: SeatrialVolume): Promise<DriverCall[]>;
  /** Replaces the process of the volume's driver on the node, and waits until the new one is registered. `unsupported` if it has none there. */
  restartDriver(volume: Volume, node: string): Promise<void>;
}

export const ATTACH_DETACH_CONTROLLER = 'system:serviceaccount:kube-system:attachdetach-controller';
