import type { V1EnvVar } from '@kubernetes/client-node';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import type { Grant } from '../../diagnosis/cloud-refusals.ts';

const words = z.array(z.string());
const labels = z.record(z.string(), z.string());

const manifestSchema = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string(), namespace: z.string().optional() }),
});
export type Manifest = z.infer<typeof manifestSchema>;

const containerSchema = z.looseObject({ args: words.default([]), env: z.array(z.unknown()).default([]) });

const workloadSchema = manifestSchema.extend({
  spec: z.looseObject({
    template: z.looseObject({
      metadata: z.looseObject({ labels }),
      spec: z.looseObject({ containers: z.tuple([containerSchema]) }),
    }),
  }),
});
export type Workload = z.infer<typeof workloadSchema>;

const roleSchema = z.object({
  rules: z.array(z.object({ verbs: words, apiGroups: words.optional(), resources: words.optional() })),
});

const bindingSchema = z.object({
  roleRef: z.object({ kind: z.string(), name: z.string() }),
  subjects: z.array(z.object({ kind: z.string(), name: z.string(), namespace: z.string().optional() })),
});

export function parseManifests(yaml: string): Manifest[] {
  return parseAllDocuments(yaml)
    .map((document): unknown => document.toJS())
    .filter((content) => content !== null)
    .map((content) => manifestSchema.parse(content));
}

/** Tells the workload that runs the controller from what must be there before it starts. */
export function splitWorkload(manifests: Manifest[]): { workload: Workload; others: Manifest[] } {
  for (const manifest of manifests) {
    const workload = workloadSchema.safeParse(manifest).data;
    if (workload && flagOf(workload, 'cloud-provider') !== undefined) {
      return { workload, others: manifests.filter((other) => other !== manifest) };
    }
  }
  throw new Error('The chart has no workload whose one container is given --cloud-provider.');
}

/** The value of a flag. As in the controller, the last one wins. */
export function flagOf(workload: Workload, name: string): string | undefined {
  const [{ args }] = workload.spec.template.spec.containers;
  const index = args.findLastIndex((arg) => arg === `--${name}` || arg.startsWith(`--${name}=`));
  const arg = args[index];
  if (arg === undefined) return undefined;
  if (arg !== `--${name}`) return arg.slice(name.length + 3);
  const next = args[index + 1];
  return next === undefined || next.startsWith('-') ? 'true' : next;
}

export function leaseOf(workload: Workload): { name: string; namespace: string } {
  return {
    name: flagOf(workload, 'leader-elect-resource-name') ?? 'cloud-controller-manager',
    namespace: flagOf(workload, 'leader-elect-resource-namespace') ?? 'kube-system',
  };
}

export function listenerOf(workload: Workload): 'none' | 'loopback' | 'cluster' {
  if (flagOf(workload, 'secure-port') === '0') return 'none';
  return /^(127\.|::1$)/.test(flagOf(workload, 'bind-address') ?? '') ? 'loopback' : 'cluster';
}

/** These change when the loops run and which routes are theirs, and no request that they make. */
const OUR_FLAGS = ['--node-monitor-period=1s', '--route-reconciliation-period=1s', '--cluster-cidr=0.0.0.0/0,::/0'];

/** Makes the workload run our controller. Its account and flags stay: they are under test. */
export function withOurController(
  workload: Workload,
  ours: { image: string; node: string; env: V1EnvVar[]; labels: Record<string, string> },
): Workload {
  const adapted = structuredClone(workload);
  const { metadata, spec } = adapted.spec.template;
  const [container] = spec.containers;
  Object.assign(metadata.labels, ours.labels);
  Object.assign(spec, { nodeName: ours.node, terminationGracePeriodSeconds: 1 });
  Object.assign(container, {
    image: ours.image,
    imagePullPolicy: 'IfNotPresent',
    terminationMessagePolicy: 'FallbackToLogsOnError',
  });
  container.args.push(...OUR_FLAGS);
  container.env.push(...ours.env);
  return adapted;
}

export function grantsIn(manifests: Manifest[]): Grant[] {
  return manifests.flatMap((manifest) => {
    const binding = bindingSchema.safeParse(manifest).data;
    if (!binding) return [];
    const role = manifests.find(
      ({ kind, metadata }) => kind === binding.roleRef.kind && metadata.name === binding.roleRef.name,
    );
    const rules = roleSchema.safeParse(role).data?.rules ?? [];
    return binding.subjects.map((subject) => ({
      binding: `${manifest.kind} ${manifest.metadata.name}`,
      subject,
      rules,
    }));
  });
}
