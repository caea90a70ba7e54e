import type { V1CSIStorageCapacity, V1Node, V1PersistentVolume, V1StorageClass } from '@kubernetes/client-node';
import { matchesTerms } from '../node-selection.ts';

/** Whether the volume's node affinity lets a pod on the node use it. */
export function isInReach({ spec }: V1PersistentVolume, node: V1Node): boolean {
  return matchesTerms(node, spec?.nodeAffinity?.required?.nodeSelectorTerms);
}

/** Whether a driver that reports its free storage has some for the node. */
export function hasCapacity(reports: V1CSIStorageCapacity[], node: V1Node): boolean {
  return reports.some(({ nodeTopology, capacity = '0' }) => {
    if (!nodeTopology || Number.parseFloat(capacity) === 0) return false;
    const labels = Object.entries(nodeTopology.matchLabels ?? {});
    return labels.every(([key, value]) => node.metadata?.labels?.[key] === value) && matchesTerms(node, [nodeTopology]);
  });
}

/** Whether the class's `allowedTopologies` let it make a volume for the node. */
export function isAllowed({ allowedTopologies }: V1StorageClass, node: V1Node): boolean {
  return matchesTerms(
    node,
    allowedTopologies?.map((term) => ({ matchExpressions: term.matchLabelExpressions })),
  );
}
