/** As the client library or as JSON gives it. */
interface Node {
  metadata?: { labels?: Record<string, string>; deletionTimestamp?: Date | string };
  spec?: { taints?: { key: string }[] };
}

/** What the cluster autoscaler and Karpenter put on a node that they are about to remove, and an operator on a dead one. */
const LEAVING =
  /^(ToBeDeletedByClusterAutoscaler|karpenter\.sh\/disrupt(ed|ion)|node\.kubernetes\.io\/out-of-service)$/;

export function isLeaving({ metadata, spec }: Node): boolean {
  return Boolean(metadata?.deletionTimestamp) || (spec?.taints ?? []).some(({ key }) => LEAVING.test(key));
}

/** Fargate's nodes run one pod each, and virtual-kubelet's have no machine. */
export function isVirtual({ metadata: { labels = {} } = {}, spec }: Node): boolean {
  return (
    labels['eks.amazonaws.com/compute-type'] === 'fargate' ||
    labels['type'] === 'virtual-kubelet' ||
    (spec?.taints ?? []).some(({ key }) => key === 'virtual-kubelet.io/provider')
  );
}
