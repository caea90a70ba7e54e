import type { ClusterContext } from '../sdk/cluster-context.ts';
import type { Machines } from '../sdk/connection.ts';
import { inOrderOfUse, type Nodes } from '../sdk/nodes.ts';
import { skipWithoutHook } from '../sdk/verdict.ts';

/** Runs a command that must succeed on a node, and returns its output. */
export async function runOn(machines: Machines, node: string, command: string[], input?: string): Promise<string> {
  const { exitCode, stdout, stderr } = await machines.exec(node, command, input);
  if (exitCode !== 0) throw new Error(`${command.join(' ')} exited ${exitCode} on ${node}: ${stderr.trim()}`);
  return stdout;
}

/** The part of `nodes` that is the same on both platforms. */
export function commonNodes(
  cluster: ClusterContext,
): Pick<Nodes, 'first' | 'second' | 'exec' | 'run' | 'agentLog' | 'rotateCertificates' | 'requireHook' | 'hasHook'> {
  const { connection, machines } = cluster;
  const hasHook: Nodes['hasHook'] = (name) => !connection.missingHooks?.includes(name);
  return {
    hasHook,
    ...inOrderOfUse(connection.nodes),
    exec: (node, command, input) => machines.exec(node, command, input),
    run: (node, command, input) => runOn(machines, node, command, input),
    agentLog: (node) => machines.agentLog(node),
    rotateCertificates: () => machines.rotateCertificates(),
    requireHook(name) {
      if (!hasHook(name)) skipWithoutHook(name);
    },
  };
}
