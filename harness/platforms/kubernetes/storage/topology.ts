import type {
  V1CSIStorageCapacity,
  V1Node,
  V1NodeSelectorRequirement,
  V1PersistentVolume,
  V1StorageClass,
} from '@kubernetes/client-node';

function meets(value: string | undefined, { operator, values = [] }: V1NodeSelectorRequirement): boolean {
  if (operator === 'Exists' || operator === 'DoesNotExist') return (value !== undefined) === (operator === 'Exists');
  if (operator === 'Gt') return Number(value) > Number(values[0]);
  if (operator === 'Lt') return Number(value) < Number(values[0]);
  return (value !== undefined && values.includes(value)) === (operator === 'In');
}

/** Whether the volume's node affinity lets a pod on the node use it. */
export function isInReach({ spec }: V1PersistentVolume, { metadata }: V1Node): boolean {
  return (
    spec?.nodeAffinity?.required?.nodeSelectorTerms.some(
      ({ matchExpressions = [], matchFields = [] }) =>
        matchExpressions.every((one) => meets(metadata?.labels?.[one.key], one)) &&
        matchFields.every((one) => meets(metadata?.name, one)),
    ) ?? true
  );
}

/** Whether a driver that reports its free storage has some for the node. */
export function hasCapacity(reports: V1CSIStorageCapacity[], { metadata }: V1Node): boolean {
  return reports.some(({ nodeTopology, capacity = '0' }) => {
    if (!nodeTopology || Number.parseFloat(capacity) === 0) return false;
    const { matchLabels = {}, matchExpressions = [] } = nodeTopology;
    return (
      Object.entries(matchLabels).every(([key, value]) => metadata?.labels?.[key] === value) &&
      matchExpressions.every((one) => meets(metadata?.labels?.[one.key], one))
    );
  });
}

/** Whether the class's `allowedTopologies` let it make a volume for the node. */
export function isAllowed({ allowedTopologies = [] }: V1StorageClass, { metadata }: V1Node): boolean {
  return (
    allowedTopologies.length === 0 ||
    allowedTopologies.some(({ matchLabelExpressions = [] }) =>
      matchLabelExpressions.every((one) => meets(metadata?.labels?.[one.key], { ...one, operator: 'In' })),
    )
  );
}
