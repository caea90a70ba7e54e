import { join } from 'node:path';
import pLimit from 'p-limit';
import { viewOf } from '../containers/engine.ts';
import type { Image } from '../containers/images/image.ts';
import { writeProgramArchive } from '../containers/images/program-archive.ts';
import { ownedFolder } from '../process/owned-folder.ts';
import { cachedArchive, saveImages } from '../containers/images/store.ts';
import { together } from '../process/command.ts';
import type { Cluster } from './cluster.ts';
import type { Infrastructure, NodeSpec } from './infrastructure.ts';

export interface ImageLoader extends Pick<Cluster, 'loadImages'> {
  /** Puts the images of an archive on every node. */
  loadArchive(path: string): Promise<void>;
}

/** These reach the nodes layer for layer. */
const isUsers = ({ origin }: Image): boolean => origin === 'own';

/** `command` reads an image archive from its input, in a node. */
export function imageLoader(infra: Infrastructure, nodes: NodeSpec[], command: string[]): ImageLoader {
  const { engine, signal } = infra;
  // One at a time on each node: imports that share a layer lock each other.
  const queues = new Map(nodes.map((node) => [node, pLimit(1)]));

  async function load(archives: string[], into: NodeSpec[]): Promise<void> {
    const intoNode = async (node: NodeSpec): Promise<void> => {
      for (const inputFile of archives)
        await queues.get(node)?.(() => infra.containerOf(node).output(command, { inputFile }));
    };
    await together(into.map(intoNode));
  }

  return {
    loadArchive: (path) => load([path], nodes),
    async loadImages(images, names) {
      const into = nodes.filter(({ name }) => names?.includes(name) ?? true);
      if (images.length === 0 || into.length === 0) return;
      const uncached = images.filter((image) => cachedArchive(image) === undefined);
      const [programs, usersOwn] = [uncached.filter((one) => !isUsers(one)), uncached.filter(isUsers)];
      await using folder = await ownedFolder(infra.directory);
      const archives = images.flatMap((image) => cachedArchive(image) ?? []);
      for (const [some, write] of [
        [programs, writeProgramArchive],
        [usersOwn, saveImages],
      ] as const) {
        if (some.length === 0) continue;
        const archive = join(folder.path, `${archives.length}.tar`);
        await write(viewOf(engine, { signal }), some, archive);
        archives.push(archive);
      }
      await load(archives, into);
    },
  };
}
