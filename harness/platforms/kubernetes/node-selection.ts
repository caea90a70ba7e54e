/** As the client library, JSON or a chart gives them. */
interface Node {
  metadata?: { name?: string; labels?: Record<string, string> };
}
interface Requirement {
  key: string;
  /** A topology's requirements have none, and mean `In`. */
  operator?: string;
  values?: string[];
}
interface Term {
  matchExpressions?: Requirement[] | undefined;
  matchFields?: Requirement[];
}
type Toleration = Partial<Record<'key' | 'operator' | 'value' | 'effect', string>>;

/** `value` is that of the node's label or field, if it has it. */
export function meetsRequirement(value: string | undefined, { operator = 'In', values = [] }: Requirement): boolean {
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  if (operator === 'In' || operator === 'NotIn') return values.includes(value) === (operator === 'In');
  if (operator === 'Gt') return Number(value) > Number(values[0]);
  if (operator === 'Lt') return Number(value) < Number(values[0]);
  return operator === 'Exists';
}

/** Whether the node meets every requirement of one of the terms. Without terms, every node does. */
export function matchesTerms({ metadata }: Node, terms: Term[] = []): boolean {
  const matches = ({ matchExpressions = [], matchFields = [] }: Term): boolean =>
    matchExpressions.every((one) => meetsRequirement(metadata?.labels?.[one.key], one)) &&
    matchFields.every((one) => meetsRequirement(metadata?.name, one));
  return terms.length === 0 || terms.some(matches);
}

export function tolerates(
  { tolerations = [] }: { tolerations?: Toleration[] } = {},
  taint: { key: string; value?: string; effect: string },
): boolean {
  return tolerations.some(
    ({ key, operator, value = '', effect }) =>
      (!effect || effect === taint.effect) &&
      (operator === 'Exists' ? !key || key === taint.key : key === taint.key && value === (taint.value ?? '')),
  );
}
