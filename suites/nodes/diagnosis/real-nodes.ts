import { isLeaving, isVirtual, RUN_LABEL, type Finding, type ObjectOf } from '../../../harness/sdk/index.ts';
import { UNINITIALIZED } from '../../cloud/diagnosis/scheduling.ts';

export type Node = ObjectOf<'Node'>;

/** Something wrong with a node. It counts only once it has lasted. */
export interface Trouble {
  node: string;
  /** The value that several nodes share. The trouble is the same one while its nodes come and go. */
  shared?: string;
  /** When it began at the earliest, by the API server's clock. */
  since: string;
  finding: Finding;
}

export { UNINITIALIZED };

export const nameOf = ({ metadata }: Node): string => metadata?.name ?? '';
export const namesOf = (nodes: Node[]): string => abridged(nodes.map(nameOf));
export const joinedAt = ({ metadata }: Node): string => metadata?.creationTimestamp ?? '';

/** The API server writes every time in UTC and at one length. */
export const latest = (...times: (string | undefined)[]): string =>
  times.reduce<string>((last, time = '') => (time > last ? time : last), '');

const MOST_NAMES = 10;

export function abridged(names: string[]): string {
  const more = names.length - MOST_NAMES;
  return names.slice(0, MOST_NAMES).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

function readiness({ status }: Node): string | undefined {
  return status?.conditions?.find(({ type }) => type === 'Ready')?.status;
}

export const isReady = (node: Node): boolean => readiness(node) === 'True';

export function isUninitialized({ spec }: Node): boolean {
  return spec?.taints?.some(({ key }) => key === UNINITIALIZED) ?? false;
}

/** kwok and vcluster make Nodes that look alive. */
function isSimulated({ metadata: { labels = {}, annotations = {} } = {} }: Node): boolean {
  return 'kwok.x-k8s.io/node' in annotations || 'vcluster.loft.sh/fake-node' in labels;
}

/** It has a machine, its kubelet reports, and nobody is taking it away. */
export function isReal(node: Node): boolean {
  const isMadeUp = node.metadata?.labels?.[RUN_LABEL] !== undefined || isVirtual(node) || isSimulated(node);
  const reports = readiness(node) === 'True' || readiness(node) === 'False';
  return reports && !isMadeUp && !isLeaving(node);
}

/** The Ready nodes that have the same value as another. A Node that was replaced keeps its values until it is deleted. */
export function sharing(nodes: Node[], valueOf: (node: Node) => string | undefined): [value: string, Node[]][] {
  const groups = new Map<string, Node[]>();
  for (const node of nodes.filter(isReady)) {
    const value = valueOf(node);
    if (value) groups.set(value, [...(groups.get(value) ?? []), node]);
  }
  return [...groups].filter(([, group]) => group.length > 1);
}

/** One finding for each cause, which names the other nodes that have it too. */
export function findingsOf(troubles: Pick<Trouble, 'node' | 'finding'>[]): Finding[] {
  return [...new Set(troubles.map(({ finding }) => finding.key))].flatMap((key) => {
    const [first, ...others] = troubles.filter(({ finding }) => finding.key === key);
    if (!first) return [];
    const also = abridged(others.map(({ node }) => node));
    return { ...first.finding, facts: { ...first.finding.facts, ...(also && { also }) } };
  });
}
