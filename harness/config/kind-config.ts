import { parse } from 'yaml';
import { z } from 'zod';

function patchOf(text: string): unknown {
  try {
    return parse(text, { logLevel: 'error' });
  } catch {
    return undefined;
  }
}

const volumes = z.object({ extraVolumes: z.array(z.object({ mountPath: z.string() })).nullish() }).nullish();
const patchSchema = z.object({ kind: z.string(), apiServer: volumes, controllerManager: volumes, scheduler: volumes });

/** What seatrial must know of a kubeadm patch. */
export function readPatch(text: string): z.infer<typeof patchSchema> | undefined {
  return patchSchema.safeParse(patchOf(text)).data;
}

const patches = {
  kubeadmConfigPatches: z
    .array(z.string().refine(readPatch, 'A patch is one YAML document with a kind, such as ClusterConfiguration.'))
    .optional(),
  kubeadmConfigPatchesJSON6902: z.array(z.unknown()).optional(),
};

const nodeSchema = z.looseObject({
  role: z.enum(['control-plane', 'worker']).default('control-plane'),
  image: z.undefined("Remove it: the target's version, image or binaries say what the nodes run.").optional(),
  extraMounts: z.array(z.looseObject({ hostPath: z.string(), containerPath: z.string() })).optional(),
  extraPortMappings: z.array(z.looseObject({})).optional(),
  ...patches,
});

/** The parts of a kind configuration that seatrial merges. kind itself judges the rest. */
export const kindConfigSchema = z.looseObject({
  kind: z.literal('Cluster').optional(),
  featureGates: z.record(z.string(), z.boolean()).optional(),
  runtimeConfig: z.record(z.string(), z.unknown()).optional(),
  networking: z
    .looseObject({ ipFamily: z.literal('ipv4', "seatrial's networks have IPv4 only.").optional() })
    .optional(),
  nodes: z
    .array(nodeSchema)
    .refine(
      (nodes) => nodes.filter(({ role }) => role === 'control-plane').length === 1,
      "List exactly one control-plane node. For three like it, set the target's controlPlanes.",
    )
    .optional(),
  ...patches,
});
export type KindConfig = z.infer<typeof kindConfigSchema>;
