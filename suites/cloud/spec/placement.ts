import { z } from 'zod';
import { readAs } from './manifests.ts';
import type { Workload } from './workload.ts';

const text = z.coerce.string();

const requirementSchema = z.object({ key: z.string(), operator: z.string(), values: z.array(text).default([]) });
export type LabelRequirement = z.infer<typeof requirementSchema>;

const requirements = z.array(requirementSchema).default([]);
const termsSchema = z.object({
  nodeSelectorTerms: z.array(z.object({ matchExpressions: requirements, matchFields: requirements })).default([]),
});

const placementSchema = z.object({
  hostNetwork: z.boolean().default(false),
  dnsPolicy: z.string().default('ClusterFirst'),
  priorityClassName: z.string().default(''),
  nodeName: z.string().default(''),
  nodeSelector: z.record(z.string(), text).default({}),
  affinity: z
    .object({ nodeAffinity: z.object({ requiredDuringSchedulingIgnoredDuringExecution: termsSchema.optional() }) })
    .partial()
    .optional(),
  tolerations: z.array(z.object({ key: text, operator: text, value: text, effect: text }).partial()).default([]),
  automountServiceAccountToken: z.boolean().optional(),
  volumes: z
    .array(z.object({ name: z.string(), hostPath: z.unknown().optional(), projected: z.unknown().optional() }))
    .default([]),
  containers: z.array(
    z.object({
      name: z.string(),
      volumeMounts: z.array(z.object({ name: z.string(), mountPath: z.string() })).default([]),
    }),
  ),
});

/** What a controller's pod says about where it runs. */
export type Placement = z.infer<typeof placementSchema>;

export function placementOf({ kind, name, template }: Workload): Placement {
  return readAs(z.object({ spec: placementSchema }), { kind, metadata: { name }, spec: template.spec }).spec;
}

/** The volume from which the controller's container gets the file, if any. */
export function volumeOf(workload: Workload, file: string): Placement['volumes'][number] | undefined {
  const { containers, volumes } = placementOf(workload);
  const [mount] = (containers.find(({ name }) => name === workload.container)?.volumeMounts ?? [])
    .filter(({ mountPath }) => `${file}/`.startsWith(mountPath.replace(/\/?$/, '/')))
    .toSorted((one, other) => other.mountPath.length - one.mountPath.length);
  return volumes.find(({ name }) => name === mount?.name);
}

/** Why the pod need not be one that this cluster admits and schedules, if there is a reason. */
export function whyItMayRunElsewhere(workload: Workload): string | undefined {
  const kubeconfig = workload.flags.written('kubeconfig');
  if (!kubeconfig) return undefined;
  if (workload.kind === 'Pod') {
    return `${workload.title} has a kubeconfig and no owner, as a static pod has. Neither admission nor the scheduler decides about one.`;
  }
  if (volumeOf(workload, kubeconfig)?.hostPath) return undefined;
  return `${workload.title} has a kubeconfig that is no file of its node, so it may run in another cluster, as a hosted control plane does.`;
}
