import { z } from 'zod';

const workloadSchema = z.object({ kind: z.string(), namespace: z.string(), name: z.string() });
/** A Kubernetes object that runs pods, or a Nomad job. */
export type WorkloadName = z.infer<typeof workloadSchema>;

export const addOnSchema = z.object({
  /** The path of a file of manifests, a chart or a job. */
  source: z.string(),
  workloads: z.array(workloadSchema),
  /** Why its installation was given up, if it was. */
  unfinished: z.string().optional(),
});
/** What one of the target's `manifests`, `charts` or `jobs` has put into the cluster. */
export type AddOn = z.infer<typeof addOnSchema>;

export function isAmong(workloads: WorkloadName[], { kind, namespace, name }: WorkloadName): boolean {
  return workloads.some((one) => one.kind === kind && one.namespace === namespace && one.name === name);
}
