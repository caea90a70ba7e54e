import { z } from 'zod';
import type { RoleBinding, Rule } from '../../../harness/sdk/index.ts';
import { readAs, type ShippedObject } from './manifests.ts';

const words = z.array(z.string());
const labels = z.record(z.string(), z.unknown()).default({});

const ruleSchema = z
  .object({ verbs: words, apiGroups: words.optional(), resources: words.optional(), resourceNames: words.optional() })
  .refine(({ apiGroups, resources }) => !resources?.length || apiGroups?.length, 'A rule on resources needs apiGroups');

const roleSchema = z.object({
  metadata: z.object({ labels }),
  rules: z.array(ruleSchema).default([]),
  aggregationRule: z.object({ clusterRoleSelectors: z.array(z.object({ matchLabels: labels })) }).optional(),
});

const bindingSchema = z.object({
  roleRef: z.object({ kind: z.enum(['Role', 'ClusterRole']), name: z.string() }),
  subjects: z.array(z.object({ kind: z.string(), name: z.string(), namespace: z.string().optional() })).default([]),
});

/** A binding of an installation. Its role may be one that it expects of the cluster. */
export interface ShippedBinding extends RoleBinding {
  shipsRole: boolean;
}

/** Rules on URLs are left out: a cloud controller needs none. */
function rulesOf(role: ShippedObject, manifests: ShippedObject[]): Rule[] {
  const { rules, aggregationRule } = readAs(roleSchema, role);
  if (!aggregationRule) return rules.filter(({ resources }) => resources?.length);
  const others = manifests.filter((other) => other !== role && other.kind === 'ClusterRole');
  return others.flatMap((other) => {
    const has = readAs(roleSchema, other).metadata.labels;
    const selected = aggregationRule.clusterRoleSelectors.some(({ matchLabels }) =>
      Object.entries(matchLabels).every(([key, value]) => has[key] === value),
    );
    return selected ? rulesOf(other, others) : [];
  });
}

export function bindingsIn(manifests: ShippedObject[]): ShippedBinding[] {
  return manifests
    .filter(({ kind }) => kind === 'RoleBinding' || kind === 'ClusterRoleBinding')
    .map((manifest) => {
      const { name, namespace } = manifest.metadata;
      const { roleRef, subjects } = readAs(bindingSchema, manifest);
      const role = manifests.find(
        ({ kind, metadata }) =>
          kind === roleRef.kind && metadata.name === roleRef.name && (metadata.namespace ?? namespace) === namespace,
      );
      return {
        name,
        namespace,
        role: roleRef,
        subjects: subjects.map((one) =>
          one.kind === 'ServiceAccount' ? { ...one, namespace: one.namespace || namespace } : one,
        ),
        rules: role ? rulesOf(role, manifests) : [],
        shipsRole: role !== undefined,
      };
    });
}
