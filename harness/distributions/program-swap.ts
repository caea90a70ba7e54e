import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { docker } from '../containers/client.ts';
import type { Image } from '../containers/images/image.ts';
import { withContainer } from '../containers/images/store.ts';
import { machinesOf, type MachinePlan } from './machines.ts';
import type { Infrastructure, NodeSpec } from './infrastructure.ts';

/**
 * Upgrades a node as an operator does: what `image` has at `path` goes into /usr/local/bin, and the agent restarts.
 * Its workloads keep running.
 */
export async function programSwap(
  infra: Infrastructure,
  plan: MachinePlan,
  image: Image,
  path: string,
): Promise<(node: NodeSpec) => Promise<void>> {
  const client = { address: infra.engine.address, signal: infra.signal };
  const programs = await mkdtemp(join(infra.directory, 'programs-'));
  // The container never starts. It has a command because its image may have none.
  await withContainer(infra.engine, [image.reference, 'true'], (name) =>
    docker(client, ['cp', `${name}:${path}`, programs]),
  );
  return async ({ name, container }) => {
    await docker(client, ['cp', `${programs}/.`, `${container}:/usr/local/bin`]);
    await machinesOf(plan, infra.signal).restartAgent(name);
  };
}
