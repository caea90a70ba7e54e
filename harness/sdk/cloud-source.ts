import { z } from 'zod';

export const cloudLoops = ['node', 'node-lifecycle', 'service', 'route'] as const;
export type CloudLoop = (typeof cloudLoops)[number];

const words = z.array(z.string().min(1)).min(1);

const needSchema = z.strictObject({
  apiGroups: z.array(z.string()).min(1).default(['']).describe('Default: the core group.'),
  resources: words.describe('As in a role: `services`, `nodes/status`.'),
  verbs: words.describe('As in a role: `get`, `patch`.'),
  resourceNames: words.optional().describe('The objects that it is needed on. Default: all.'),
  namespace: z.string().optional().describe('The namespace that it is needed in. Default: all.'),
});
export type CloudNeed = z.infer<typeof needSchema>;

/** What a user says of a provider, where seatrial has no preset or the preset does not fit. */
const provider = {
  loops: z.array(z.enum(cloudLoops)).optional().describe('The loops that the provider implements. Default: all.'),
  clientName: z.string().min(1).optional().describe('The name under which the provider asks for a client of its own.'),
  needs: z.array(needSchema).optional().describe('The requests that the provider makes with that client.'),
};

/** A user's cloud controller: a chart with its values, or manifests. Once loaded, its paths are absolute. */
export const cloudSourceSchema = z.strictObject({
  chart: z.string().optional(),
  values: z.array(z.string()).default([]),
  manifests: z.array(z.string()).default([]),
  namespace: z.string().optional(),
  release: z
    .string()
    .optional()
    .describe("The name of the chart's release. Default: `release-name`, as in `helm template`."),
  modes: z
    .array(z.enum(['shared', 'controller']))
    .min(1)
    .optional()
    .describe('The credential modes that give a verdict. Default: the one that it ships with.'),
  ...provider,
  networkStartsFirst: z
    .boolean()
    .optional()
    .describe('Whether your network plugin makes a node Ready before the controller has initialized it. Default: no.'),
});
export type CloudSource = z.infer<typeof cloudSourceSchema>;

/** What a target says of the cloud controller that runs in its cluster. */
export const installedCloudSchema = z.strictObject({
  loadBalancer: z
    .boolean()
    .optional()
    .describe('Creates a real load balancer, which may cost money, and deletes it. Default: no.'),
  annotations: z.record(z.string(), z.string()).optional(),
  ...provider,
  loops: provider.loops.describe(
    "The loops that the provider implements. Default: its preset's, or those seen at work.",
  ),
});
export type InstalledCloud = z.infer<typeof installedCloudSchema>;
