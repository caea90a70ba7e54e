import type { Exception } from '../../harness/sdk/index.ts';

/** On a cluster of one node, the checks of both platforms that take two, and `more`. */
export function withoutSecondNode(...more: string[]): Exception {
  const checks = [
    'attach/volume-moves-to-another-node',
    'attach/single-node-volume-is-refused-a-second-node',
    'attach/multi-writer-volume-is-shared-across-nodes',
    'storage/volume-moves-to-another-node',
    'storage/read-*-many-*',
    'nodes/{drained,wiped,deleted,rebooted}-node-*',
    'nodes/lost-client-*',
    ...more,
  ];
  return { checks, outcome: 'skipped', reason: /takes two nodes|reboots a worker/ };
}
