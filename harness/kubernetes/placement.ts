import type { V1PodSpec } from '@kubernetes/client-node';

/** Pins a pod to a node through the scheduler, which `nodeName` would bypass along with its volume rules. */
export function onNode(node: string): Pick<V1PodSpec, 'affinity' | 'tolerations'> {
  const term = { matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }] };
  return {
    affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } } },
    tolerations: [{ operator: 'Exists', effect: 'NoSchedule' }],
  };
}
