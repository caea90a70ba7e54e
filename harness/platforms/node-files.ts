import type { ClusterContext } from '../sdk/cluster-context.ts';
import type { Machines } from '../sdk/connection.ts';
import { runOn } from './node-command.ts';

/** A node's own files, as root sees them. */
export interface NodeFiles {
  /** Undefined when there is no such file. */
  read(node: string, path: string): Promise<string | undefined>;
  exists(node: string, path: string): Promise<boolean>;
}

export function filesByShell(machines: Machines): NodeFiles {
  async function exists(node: string, path: string): Promise<boolean> {
    // The answer is printed, since a hook's ssh may write a banner to stderr, or exit with 1 itself.
    const answer = await runOn(machines, node, ['sh', '-c', 'test -e "$0" && echo yes || echo no', path]);
    if (!/^(yes|no)$/.test(answer.trim())) throw new Error(`Could not look for ${path} on ${node}: ${answer}`);
    return answer.trim() === 'yes';
  }
  return {
    exists,
    read: async (node, path) => ((await exists(node, path)) ? runOn(machines, node, ['cat', path]) : undefined),
  };
}

/** `a mount on NODE`, for each node whose mount table holds `text`. None where no command can be run on the nodes. */
export async function mountsOnNodes({ machines, connection }: ClusterContext, text: string): Promise<string[]> {
  const nodes = connection.capabilities.exec ? connection.nodes : [];
  const mounts = await Promise.all(nodes.map((node) => filesByShell(machines).read(node.name, '/proc/1/mountinfo')));
  return nodes.flatMap((node, index) => (mounts[index]?.includes(text) ? `a mount on ${node.name}` : []));
}
