import { Container } from '../containers/container.ts';
import type { Image } from '../containers/images/image.ts';
import { withContainer } from '../containers/images/temporary-container.ts';
import { within } from '../process/waiting.ts';
import type { Infrastructure } from './infrastructure.ts';
import type { StartedNode } from './node-container.ts';

const PROGRAMS = '/usr/local/bin';

/**
 * Upgrades a node's programs as an operator does: what `image` has at `path` goes into /usr/local/bin. The agent takes
 * them up when it is restarted, and its workloads keep running.
 */
export async function swapPrograms(
  infra: Infrastructure,
  node: StartedNode,
  image: Image,
  path: string,
): Promise<void> {
  const { engine, signal } = infra;
  await infra.containerOf(node).output(['mkdir', '-p', PROGRAMS]);
  // The container never starts. It has a command because its image may have none.
  await withContainer(engine, [image.reference, 'true'], async (source) => {
    const archive = await new Container({ address: engine.address, signal }, source).archiveOf(path);
    const copying = node.started.copyArchiveToContainer(archive, PROGRAMS);
    await within(`the new programs to reach ${node.name}`, { limit: 'engineCommand', signal }, copying).finally(() =>
      archive.destroy(),
    );
  });
}
