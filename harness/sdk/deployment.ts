import { z } from 'zod';
import { addOnSchema } from './add-ons.ts';
import { cloudSourceSchema, installedCloudSchema } from './cloud-source.ts';
import { ownSettingsSchema } from './own-storage.ts';
import { driverProfiles, type DriverProfile } from './volumes.ts';

const driverSchema = z.object({
  /** The profiles that this one driver serves. */
  profiles: z.array(z.enum(driverProfiles)),
  /** A DNS label, from which the names of its objects are made. */
  id: z.string(),
  program: z.enum(['witness', 'csi-hostpath']),
  /** The nodes that it runs on. The first also runs its controller. */
  nodes: z.array(z.string()).min(1),
  attach: z.boolean(),
  /** Kubernetes: whether the attacher is deployed. */
  attacher: z.boolean(),
  /** Whether it promises expansion, and on Kubernetes whether the resizer is deployed. */
  expansion: z.boolean().optional(),
  resizer: z.boolean().optional(),
  /** Whether it promises snapshots, and on Kubernetes whether the snapshotter is deployed. */
  snapshots: z.boolean().optional(),
  snapshotter: z.boolean().optional(),
  lateBinding: z.boolean().optional(),
  mountOptions: z.array(z.string()).optional(),
  fsGroupPolicy: z.enum(['File', 'None']).optional(),
  /** More flags for the program. */
  args: z.array(z.string()),
  /** What its StorageClass or Nomad volumes pass to it. */
  parameters: z.record(z.string(), z.string()),
  fsType: z.string().optional(),
  mountPropagation: z.boolean(),
  /** Nomad: whether its controller is an unprivileged task of its own. */
  separateController: z.boolean().optional(),
  /** Nomad: the type of its tasks that do not opt out of user remapping. */
  lacksUsernsMode: z.enum(['monolith', 'controller', 'node']).optional(),
  defaultClass: z.boolean(),
});
export type Driver = z.infer<typeof driverSchema>;

const texts = z.record(z.string(), z.string());
const podDefaultsSchema = z
  .object({ labels: texts, annotations: texts, resources: z.object({ requests: texts, limits: texts }).partial() })
  .partial();
/** What the user's policies ask of every pod. */
export type PodDefaults = z.infer<typeof podDefaultsSchema>;

export const deploymentSchema = z.object({
  /** Image references by program name. */
  images: z.record(z.string(), z.string()),
  /** The path of helm, where a check needs it. */
  helm: z.string().optional(),
  /** Secrets of the cluster, each `name` or `namespace/name`, with which our images are pulled. */
  imagePullSecrets: z.array(z.string()),
  drivers: z.array(driverSchema),
  /** What the target's manifests, charts and jobs have put into the cluster. */
  addOns: z.array(addOnSchema).optional(),
  /** The user's own StorageClasses or CSI plugins. They are there already. */
  ownStorage: z.array(z.string()),
  /** The size to ask for, by the name of one of those, as the user wrote it. */
  ownSizes: texts,
  /** What else the target says of one of those, by its name. */
  ownSettings: z.record(z.string(), ownSettingsSchema).optional(),
  /** Kubernetes: whether a cluster that has no snapshot CRDs gets the snapshot controller along with them. */
  snapshotController: z.boolean().optional(),
  podDefaults: podDefaultsSchema.optional(),
  /** Further credentials that every node holds. */
  nodeIdentities: z.array(z.object({ user: z.string(), groups: z.array(z.string()) })),
  kubeletDirectory: z.string(),
  /** Resources left out of the attacher's role. */
  attacherLacks: z.array(z.string()),
  /** Nomad: the user of the prestart task that hands a volume over. */
  prestartUser: z.number(),
  /** The cloud controller's chart, and values in place of its own. */
  cloudChart: z.object({ path: z.string(), values: z.record(z.string(), z.unknown()) }),
  /** The user's own, which stands in place of that chart. */
  cloudController: cloudSourceSchema.optional(),
  /** What the target says of the one that runs in the cluster. */
  installedCloudController: installedCloudSchema.optional(),
  /** Whether a fault installs our cloud controller as the cluster's own, and so needs its image. */
  installsCloudController: z.boolean().optional(),
});

/** What seatrial puts into a cluster for the chosen checks. Faults change it, so no verdict may depend on it. */
export type Deployment = z.infer<typeof deploymentSchema>;

/** witness on one node, without attachment. */
export function plainDriver(id: string, node: string): Driver {
  return {
    id,
    profiles: [],
    program: 'witness',
    nodes: [node],
    attach: false,
    attacher: false,
    args: [],
    parameters: {},
    fsType: 'ext4',
    mountPropagation: true,
    defaultClass: false,
  };
}

/** The CSI name, and Nomad's plugin id. */
export function driverName(driver: Driver): string {
  return `${driver.id}.seatrial.test`;
}

/** Where a driver keeps its state and volumes, at the same path on the node and in its container. */
export function stateDirectory(sharedDirectory: string, driver: Driver): string {
  return `${sharedDirectory}/${driver.id}`;
}

export function driverFor(deployment: Deployment, profile: DriverProfile): Driver {
  const driver = deployment.drivers.find(({ profiles }) => profiles.includes(profile));
  if (!driver) throw new Error(`The driver "${profile}" is not installed: add it to the check's needs.`);
  return driver;
}

export function imageOf(deployment: Deployment, program: string): string {
  const image = deployment.images[program];
  if (image === undefined) throw new Error(`No image of ${program} was loaded: see the check's needs.`);
  return image;
}

/** For the Go programs in a cluster. They collect garbage less often: a run lacks CPU time, not memory. */
export const GOGC = '400';
