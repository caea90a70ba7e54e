import { z } from 'zod';

/** Nomad writes an empty list or map as null. */
export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .array(item)
    .nullish()
    .transform((list) => list ?? []);
}

function mapOf<T>(value: z.ZodType<T>): z.ZodType<Record<string, T>> {
  return z
    .record(z.string(), value)
    .nullish()
    .transform((map) => map ?? {});
}

/** The key of `Meta` that names the run which made a job or began a drain. */
export const RUN_META = 'seatrial-run';

/** The `Meta` of every job of a run. */
export function metaOf(run: string): Record<string, string> {
  return { 'managed-by': 'seatrial', [RUN_META]: run };
}

/** The task of a job of ours that runs a driver. Every other runs the probe. */
export const PLUGIN_TASK = 'plugin';

const eventSchema = z.object({ Type: z.string(), DisplayMessage: z.string(), ExitCode: z.number().default(0) });
export type TaskEvent = z.infer<typeof eventSchema>;

export const allocationSchema = z.object({
  ID: z.string(),
  Name: z.string(),
  NodeID: z.string().optional(),
  NodeName: z.string(),
  ClientStatus: z.string(),
  DesiredStatus: z.string(),
  DesiredDescription: z.string().optional(),
  TaskStates: mapOf(
    z.object({
      State: z.string(),
      Failed: z.boolean(),
      StartedAt: z.string().nullish(),
      Restarts: z.number().default(0),
      Events: listOf(eventSchema),
    }),
  ),
});
export type Allocation = z.infer<typeof allocationSchema>;

export function hasEnded({ ClientStatus }: Allocation): boolean {
  return ['complete', 'failed', 'lost'].includes(ClientStatus);
}

export const evaluationSchema = z.object({
  ModifyIndex: z.number(),
  FailedTGAllocs: mapOf(z.object({ ConstraintFiltered: mapOf(z.number()), DimensionExhausted: mapOf(z.number()) })),
});
export type Evaluation = z.infer<typeof evaluationSchema>;

const topologySchema = z.object({ Segments: mapOf(z.string()) });
const controllerSchema = z
  .object({
    SupportsAttachDetach: z.boolean(),
    SupportsCreateDelete: z.boolean(),
    SupportsCreateDeleteSnapshot: z.boolean(),
    SupportsClone: z.boolean(),
    SupportsExpand: z.boolean(),
  })
  .partial();

const instanceSchema = z.object({
  AllocID: z.string(),
  Healthy: z.boolean(),
  HealthDescription: z.string(),
  NodeInfo: z.object({ AccessibleTopology: topologySchema.nullish() }).nullish(),
  ControllerInfo: controllerSchema.nullish(),
});

export const pluginSchema = z.object({
  ControllerRequired: z.boolean(),
  ControllersExpected: z.number(),
  NodesExpected: z.number().default(0),
  /** Both by the id of the client. */
  Controllers: mapOf(instanceSchema),
  Nodes: mapOf(instanceSchema),
  /** Both by namespace, and then by the job's id. */
  ControllerJobs: mapOf(mapOf(z.unknown())),
  NodeJobs: mapOf(mapOf(z.unknown())),
  Allocations: listOf(z.object({ Namespace: z.string(), JobID: z.string() })),
});
export type Plugin = z.infer<typeof pluginSchema>;

export function pluginPath(id: string): string {
  return `plugin/csi/${encodeURIComponent(id)}`;
}

export function controllersCan(plugin: Plugin | undefined, what: keyof z.infer<typeof controllerSchema>): boolean {
  return Object.values(plugin?.Controllers ?? {}).some(({ ControllerInfo }) => ControllerInfo?.[what] === true);
}

export const volumeSchema = z.object({
  ExternalID: z.string(),
  PluginID: z.string(),
  /** In bytes. 0 if the plugin does not say. */
  Capacity: z.number().default(0),
  Topologies: listOf(topologySchema.nullable()),
  MountOptions: z.object({ FSType: z.string() }).nullish(),
  ReadAllocs: mapOf(z.unknown()),
  WriteAllocs: mapOf(z.unknown()),
  Allocations: listOf(allocationSchema),
});
export type CsiVolume = z.infer<typeof volumeSchema>;

/** The ids of the allocations that hold a claim. */
export function claimsOn(volume: CsiVolume): string[] {
  return Object.keys({ ...volume.ReadAllocs, ...volume.WriteAllocs });
}

export const clientSchema = z.object({
  ID: z.string(),
  Name: z.string(),
  Datacenter: z.string(),
  NodePool: z.string().optional(),
  Status: z.string(),
  SchedulingEligibility: z.string().optional(),
  Drain: z.boolean().optional(),
  LastDrain: z.object({ Meta: mapOf(z.string()) }).nullish(),
  Drivers: z.record(z.string(), z.object({ Healthy: z.boolean() })).nullish(),
});
export type Client = z.infer<typeof clientSchema>;

/** Why a client takes no new allocation, if it takes none. */
export function outOfService(client: Client | undefined): string | undefined {
  if (!client) return 'no longer registered';
  if (client.Status !== 'ready') return client.Status;
  if (client.Drain) return 'draining';
  return client.SchedulingEligibility === 'ineligible' ? 'ineligible' : undefined;
}
