import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { docker } from '../containers/client.ts';
import type { Image } from '../containers/images/image.ts';
import { withContainer } from '../containers/images/store.ts';
import { machinesOf, type MachinePlan } from './machines.ts';
import type { Site, SiteNode } from './infrastructure.ts';

/**
 * Upgrades a node as an operator does: what `image` has at `path` goes into /usr/local/bin, and the agent restarts.
 * Its workloads keep running.
 */
export async function programSwap(
  site: Site,
  plan: MachinePlan,
  image: Image,
  path: string,
): Promise<(node: SiteNode) => Promise<void>> {
  const client = { address: site.engine.address, signal: site.signal };
  const programs = await mkdtemp(join(site.directory, 'programs-'));
  // The container never starts. It has a command because its image may have none.
  await withContainer(site.engine, [image.reference, 'true'], (name) =>
    docker(client, ['cp', `${name}:${path}`, programs]),
  );
  return async ({ name, container }) => {
    await docker(client, ['cp', `${programs}/.`, `${container}:/usr/local/bin`]);
    await machinesOf(plan, site.signal).restartAgent(name);
  };
}
