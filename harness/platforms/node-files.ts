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
