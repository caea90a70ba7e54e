import type { V1NodeSelectorTerm, V1PodSpec, V1Toleration } from '@kubernetes/client-node';

type Placement = Pick<V1PodSpec, 'affinity' | 'tolerations'>;

export const OUT_OF_SERVICE_KEY = 'node.kubernetes.io/out-of-service';

const term = (node: string): V1NodeSelectorTerm => ({
  matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }],
});

/** Not every NoExecute taint: a pod must still be evicted from a dead node. */
function tolerations(taints: string[]): V1Toleration[] {
  return [{ operator: 'Exists', effect: 'NoSchedule' }, ...taints.map((key) => ({ key, operator: 'Exists' }))];
}

/** Pins a pod to a node through the scheduler, which `nodeName` would bypass along with its volume rules. */
export function onNode(node: string, taints: string[] = []): Placement {
  return {
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term(node)] } } },
    tolerations: tolerations(taints),
  };
}

/** For a volume that may be bound to a zone or a node: the preferred node if the volume can be used there, and else another. */
export function nearVolume(preferred: string, nodes: { name: string }[], taints: string[] = []): Placement {
  const nodeAffinity = {
    requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: nodes.map(({ name }) => term(name)) },
    preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, preference: term(preferred) }],
  };
  return { affinity: { nodeAffinity }, tolerations: tolerations(taints) };
}
