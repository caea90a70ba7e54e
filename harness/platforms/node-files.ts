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
    const { exitCode, stderr } = await machines.exec(node, ['test', '-e', path]);
    if (exitCode > 1 || stderr !== '') throw new Error(`Could not look for ${path} on ${node}: ${stderr}`);
    return exitCode === 0;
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
