import type { V1Node } from '@kubernetes/client-node';
import { isLeaving, isVirtual } from '../../platforms/kubernetes/node-kinds.ts';
import type { ClusterNode } from '../../sdk/connection.ts';
import { describeLeftOut } from './left-out.ts';

/** Each node costs some sixty requests and a pod. */
const MOST_NODES = 10;
const CONTROL_PLANE = [
  'node-role.kubernetes.io/control-plane',
  'node-role.kubernetes.io/master',
  'node.kubernetes.io/microk8s-controlplane',
];

interface NodeChoice {
  /** The best place for a workload first. */
  nodes: ClusterNode[];
  architecture: string;
  kubeletVersion: string | undefined;
  /** The keys of the NoExecute taints on those nodes. */
  taints: string[];
  /** A sentence for each reason why nodes were left out. */
  leftOut: string[];
}

const nameOf = ({ metadata }: V1Node): string => metadata?.name ?? '';
const architectureOf = ({ status }: V1Node): string => status?.nodeInfo?.architecture || 'amd64';

function roleOf({ metadata }: V1Node): ClusterNode['role'] {
  return CONTROL_PLANE.some((label) => metadata?.labels?.[label] !== undefined) ? 'control-plane' : 'worker';
}

function whyUnusable(node: V1Node): string | undefined {
  const { spec, status } = node;
  if (isVirtual(node)) return 'virtual';
  if (isLeaving(node)) return 'being drained';
  if (!status?.conditions?.some((one) => one.type === 'Ready' && one.status === 'True')) return 'not Ready';
  if ((status.nodeInfo?.operatingSystem || 'linux') !== 'linux') return 'not Linux';
  return spec?.unschedulable ? 'cordoned' : undefined;
}

/** A tainted worker is kept for some purpose, so it comes after the plain ones. */
function rank(node: V1Node): number {
  const tainted = node.spec?.taints?.some(({ effect }) => effect !== 'PreferNoSchedule') ?? false;
  return (roleOf(node) === 'worker' ? 0 : 2) + Number(tainted);
}

/** The nodes of an external cluster that the checks use. */
export function chooseNodes(all: V1Node[]): NodeChoice {
  const reasons = new Map(all.map((node) => [node, whyUnusable(node)]));
  const usable = all.filter((node) => !reasons.get(node)).sort((one, other) => rank(one) - rank(other));
  const [best] = usable;
  if (!best) {
    const seen = all.map((node) => `${nameOf(node)} is ${reasons.get(node)}`).join('; ');
    throw new Error(`The cluster has no node to check: ${seen || 'none has registered'}.`);
  }
  const alike = usable.filter((node) => architectureOf(node) === architectureOf(best));
  // Control planes often get their kubelet's identity in another way than workers, so one is always taken.
  const server = alike.find((node) => roleOf(node) === 'control-plane');
  const taken = [...new Set([best, server ?? best, ...alike])].slice(0, MOST_NODES);
  const chosen = alike.filter((node) => taken.includes(node));
  for (const node of usable.filter((one) => !chosen.includes(one))) {
    reasons.set(node, alike.includes(node) ? `beyond the first ${MOST_NODES}` : `not ${architectureOf(best)}`);
  }
  const evicting = chosen.flatMap(({ spec }) => spec?.taints ?? []).filter(({ effect }) => effect === 'NoExecute');
  return {
    nodes: chosen.map((node) => ({ name: nameOf(node), role: roleOf(node) })),
    architecture: architectureOf(best),
    kubeletVersion: best.status?.nodeInfo?.kubeletVersion.replace(/^v/, '') || undefined,
    taints: [...new Set(evicting.map(({ key }) => key))],
    leftOut: describeLeftOut([...reasons].flatMap(([node, reason]) => (reason ? [[nameOf(node), reason]] : []))),
  };
}
