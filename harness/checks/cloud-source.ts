import { z } from 'zod';

/** A user's cloud controller: a chart with its values, or manifests. Once loaded, its paths are absolute. */
export const cloudSourceSchema = z.strictObject({
  chart: z.string().optional(),
  values: z.array(z.string()).default([]),
  manifests: z.array(z.string()).default([]),
  namespace: z.string().optional(),
  /** The credential modes that give a verdict. Default: the one that it ships with. */
  modes: z.array(z.enum(['shared', 'controller'])).optional(),
  /** The name under which the provider asks for a client of its own. */
  clientName: z.string().optional(),
  /** The requests that the provider makes with that client. */
  needs: z
    .array(
      z.strictObject({
        apiGroups: z.array(z.string()).default(['']),
        resources: z.array(z.string()).min(1),
        verbs: z.array(z.string()).min(1),
      }),
    )
    .optional(),
});
export type CloudSource = z.infer<typeof cloudSourceSchema>;
