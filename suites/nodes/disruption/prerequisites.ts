import type { Fixtures } from '../../../harness/sdk/index.ts';
import { deadNode } from '../../attach/disruption.check.ts';
import { VOLUMES_WORK } from '../../attach/prerequisites.ts';

/** Skips the check where an earlier one has stopped the first node, and nothing could bring it back. */
export function requireFirstNode({ nodes, cluster, selected }: Fixtures): void {
  const wasStopped = cluster.platform === 'kubernetes' && selected(deadNode.id) && nodes.hasHook('stopNode');
  if (wasStopped) nodes.requireHook('resumeNode');
}

/** What a node and its volumes must do undisturbed, before a disruption can be blamed. */
export const NODE_WORKS = [...VOLUMES_WORK, 'node-auth/kubelet-has-its-own-identity'];
export const VOLUMES_MOVE = [...VOLUMES_WORK, 'attach/volume-moves-to-another-node'];
