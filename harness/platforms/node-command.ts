import type { Machines } from '../sdk/connection.ts';

/** Runs a command that must succeed on a node, and returns its output. */
export async function runOn(machines: Machines, node: string, command: string[], input?: string): Promise<string> {
  const { exitCode, stdout, stderr } = await machines.exec(node, command, input);
  if (exitCode !== 0) throw new Error(`${command.join(' ')} exited ${exitCode} on ${node}: ${stderr.trim()}`);
  return stdout;
}
