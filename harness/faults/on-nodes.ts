import type { Site } from '../checks/binding.ts';

/** Runs a command on a node, and returns its output. A fault that could not be made must not pass for one. */
export async function onNode({ machines }: Site, node: string, command: string[], input?: string): Promise<string> {
  const { exitCode, stdout, stderr } = await machines.exec(node, command, input);
  if (exitCode !== 0) throw new Error(`The fault could not be made: ${command[0]} failed on ${node}: ${stderr}`);
  return stdout;
}

export async function onEveryNode(site: Site, command: string[]): Promise<void> {
  await Promise.all(site.connection.nodes.map(({ name }) => onNode(site, name, command)));
}
