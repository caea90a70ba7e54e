import { join } from 'node:path';
import type { ImageDestination } from '../distributions/cluster.ts';
import type { ExternalCluster } from '../distributions/external/connect.ts';
import { officialPrograms } from '../containers/images/official.ts';
import type { ExternalTarget, Subject } from '../config/target.ts';
import type { Engine } from '../containers/engine.ts';
import { architectureOf } from '../containers/info.ts';
import type { Progress } from '../process/progress.ts';
import { together } from '../process/command.ts';
import { ImageUnavailable, type Image, type ProgramName } from '../containers/images/image.ts';
import { builtPrograms, programImages, pushedReference } from '../containers/images/programs.ts';
import { throughRegistry } from '../containers/images/registry.ts';
import { writeProgramArchive } from '../containers/images/program-archive.ts';
import { officialImage } from '../containers/images/store.ts';

/** Where the programs' images come from, and how they reach the nodes. */
export interface ImageDelivery {
  /** Whether csi-hostpath is the driver. Asked only when a check needs one. */
  hasHostpath(): Promise<boolean>;
  /** Those that can be had. */
  images(names: ProgramName[]): Promise<Map<ProgramName, Image>>;
  deliver(destination: ImageDestination, byNode: Map<string, Image[]>): Promise<void>;
}

export function fromEngine(engine: Engine, { csiDriver }: Subject, progress: Progress): ImageDelivery {
  return {
    async hasHostpath() {
      if (csiDriver === 'witness') return false;
      // They are never built: they are pulled, loaded, or in the engine already.
      const wanted = [officialPrograms['csi-hostpath'], officialPrograms['csi-registrar']];
      const images = await together(wanted.map((name) => officialImage(engine, name)));
      const found = images.every((image) => typeof image === 'object');
      if (found || csiDriver === 'auto') return found;
      throw new ImageUnavailable(
        `csi.driver is hostpath, and ${wanted.join(' and ')} can be neither pulled nor found in the engine.`,
      );
    },
    images: (names) => programImages(engine, names, progress),
    async deliver(destination, byNode) {
      await Promise.all([...byNode].map(([node, images]) => destination.loadImages(images, [node])));
    },
  };
}

/** The cluster pulls them itself, so no engine is needed, and nothing tells what the registry holds. */
function fromRegistry(registry: string, { csiDriver }: Subject, architecture: string): ImageDelivery {
  const image = async (name: ProgramName): Promise<[ProgramName, Image]> => {
    const reference = await pushedReference(name, registry, architectureOf(architecture));
    const isBuilt = builtPrograms.includes(name);
    return [name, { reference, id: '', origin: isBuilt ? 'assembled' : 'official' }];
  };
  return {
    hasHostpath: () => Promise.resolve(csiDriver === 'hostpath'),
    images: async (names) => new Map(await Promise.all(names.map(image))),
    deliver: () => Promise.resolve(),
  };
}

interface EngineAccess {
  engine: () => Promise<Engine>;
  progress: Progress;
}

function byHook(
  target: ExternalTarget,
  cluster: ExternalCluster,
  { engine: open, progress }: EngineAccess,
): ImageDelivery {
  async function engine(): Promise<Engine> {
    const opened = throughRegistry(await open(), target.registry);
    if (opened.architecture === cluster.architecture) return opened;
    throw new Error(
      `The nodes are ${cluster.architecture}, and the engine here makes ${opened.architecture} images. ` +
        `Use \`seatrial images --push REGISTRY --platform linux/${cluster.architecture}\` and \`registry\` in place of the hook.`,
    );
  }
  const local = async (): Promise<ImageDelivery> => fromEngine(await engine(), target, progress);
  return {
    hasHostpath: async () => (await local()).hasHostpath(),
    images: async (names) => (await local()).images(names),
    async deliver(_, byNode) {
      const archive = join(cluster.directory, 'images.tar');
      await writeProgramArchive(await engine(), [...new Set([...byNode.values()].flat())], archive);
      await cluster.hooks.run('loadImages', [archive]);
    },
  };
}

/** The plan has left out every check that cannot do without an image. */
const nothing: ImageDelivery = {
  hasHostpath: () => Promise.resolve(false),
  images: () => Promise.resolve(new Map()),
  deliver: () => Promise.resolve(),
};

export function forExternal(target: ExternalTarget, cluster: ExternalCluster, access: EngineAccess): ImageDelivery {
  if (target.hooks.loadImages) return byHook(target, cluster, access);
  return target.registry === undefined ? nothing : fromRegistry(target.registry, target, cluster.architecture);
}
