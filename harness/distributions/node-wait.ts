import type { Container } from '../containers/container.ts';
import { notYetIf, waitFor } from '../process/waiting.ts';
import type { Infrastructure, NodeSpec } from './infrastructure.ts';

/** Waits until the command succeeds in a node that is starting something. */
export async function awaitInNode(
  infra: Infrastructure,
  node: NodeSpec,
  what: string,
  command: string[],
): Promise<void> {
  async function look(): Promise<unknown> {
    return notYetIf((await infra.containerOf(node).exec(command)).failure || undefined);
  }
  await waitFor(what, look, { limit: 'clusterStart', signal: infra.lifetime, intervalMs: 500 });
}

/**
 * Whether the node's log shows `line`, or the node has stopped. A command that is run there earlier joins its root cgroup,
 * and on cgroup v2 that keeps systemd from giving the kubelet its controllers (kind#2409).
 */
export async function mayRunCommands(container: Container, line: RegExp | undefined): Promise<boolean> {
  if (line === undefined) return true;
  return line.test(await container.logs(1000)) || !(await container.inspect()).State.Running;
}
