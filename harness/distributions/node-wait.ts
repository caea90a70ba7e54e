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
