import { meetsRequirement } from '../../../harness/sdk/index.ts';
import type { LabelRequirement, Placement } from '../spec/placement.ts';

export interface Taint {
  key: string;
  value?: string | undefined;
  effect: string;
}

/** A node, as the scheduler sees it. */
export interface NodeFacts {
  name: string;
  labels: Record<string, string>;
  taints: Taint[];
}

export function taintText({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ''}:${effect}`;
}

/** A node must meet every requirement of one of these. Its name counts as the label `metadata.name`. */
export function alternativesOf({ nodeName, nodeSelector, affinity }: Placement): LabelRequirement[][] {
  const always = Object.entries({ ...nodeSelector, ...(nodeName && { 'metadata.name': nodeName }) }).map(
    ([key, value]) => ({ key, operator: 'In', values: [value] }),
  );
  const terms = affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  if (!terms) return [always];
  // An empty term matches no node.
  return terms
    .map(({ matchExpressions, matchFields }) => [...matchExpressions, ...matchFields])
    .filter((term) => term.length > 0)
    .map((term) => [...always, ...term]);
}

export function meets({ name, labels }: NodeFacts, requirement: LabelRequirement): boolean {
  return meetsRequirement(requirement.key === 'metadata.name' ? name : labels[requirement.key], requirement);
}

export function selectionText(alternatives: LabelRequirement[][]): string {
  const textOf = ({ key, operator, values }: LabelRequirement): string =>
    operator === 'In' && values.length === 1 ? `${key}="${values[0]}"` : `${key} ${operator} ${values.join()}`.trim();
  return alternatives.map((all) => all.map(textOf).join(' and ')).join(', or ');
}
