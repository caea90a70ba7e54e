import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { cachedArchive, saveImages } from '../containers/images/store.ts';
import { together } from '../process/command.ts';
import type { Cluster } from './cluster.ts';
import type { Infrastructure, NodeSpec } from './infrastructure.ts';

export interface ImageLoader extends Pick<Cluster, 'loadImages'> {
  /** Puts the images of an archive on every node. */
  loadArchive(path: string): Promise<void>;
}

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
      const archives = images.flatMap((image) => cachedArchive(image) ?? []);
      const toSave = images.filter((image) => cachedArchive(image) === undefined);
      const saved = join(infra.directory, `images-${randomUUID()}.tar`);
      try {
        if (toSave.length > 0) {
          await saveImages({ address: engine.address, signal }, toSave, saved);
          archives.push(saved);
        }
        await load(archives, into);
      } finally {
        await rm(saved, { force: true });
      }
    },
  };
}
