import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isExternal, type AnyTarget } from '../config/target.ts';
import { contentKey } from '../containers/cache.ts';
import { debianRootKey, debianRootName } from '../containers/private-engine/debian.ts';
import type { Engine } from '../containers/engine.ts';
import type { Architecture } from '../containers/info.ts';
import { fixturePath } from '../process/fixture-path.ts';
import type { Progress } from '../process/progress.ts';
import { packDebianRoot } from '../containers/images/base.ts';
import type { BundleItem } from '../containers/images/bundle.ts';
import { goBinary, type GoProgram } from '../containers/images/go.ts';
import { carriedHelmName, helmFile } from '../containers/images/helm.ts';
import type { Image } from '../containers/images/image.ts';
import { askedName } from './image-inventory.ts';
import { distributionNames, distributionOf, platformFor } from './registry.ts';
import { builtPrograms, programReference } from '../containers/images/programs.ts';
import { isOwn } from '../containers/images/references.ts';
import { nodeScripts } from '../containers/images/source-files.ts';
import { archiveName, cachedArchive, saveImages } from '../containers/images/store.ts';

/** Changes with the sources of seatrial's own images. */
export async function sourcesKey(architecture: Architecture): Promise<string> {
  return contentKey(
    debianRootKey(architecture),
    await Promise.all(builtPrograms.map((name) => programReference(name, architecture))),
    await Promise.all(distributionNames.filter((name) => existsSync(fixturePath('images', name))).map(nodeScripts)),
  );
}

export async function imageItems(engine: Engine, image: Image, scratch: string): Promise<BundleItem> {
  const title = askedName(image);
  const name = archiveName(title, engine.architecture);
  const cached = cachedArchive(image);
  // By its id, since it may have a mirror's name or only a digest. It gets its name when it is loaded.
  const reference = isOwn(title) ? title : image.id;
  if (cached === undefined) await saveImages(engine, [{ reference }], join(scratch, name));
  return { name, title, kind: 'image', file: cached ?? join(scratch, name) };
}

/** What a run needs that is no image. */
export interface Tool {
  title: string;
  pack(scratch: string, progress: Progress): Promise<Omit<BundleItem, 'title'>>;
}

/** They are for this machine's system, or with `forLinux` for Linux on the engine's architecture. */
export function neededTools(engine: Engine, targets: AnyTarget[], { forLinux }: { forLinux: boolean }): Tool[] {
  const { architecture, signal } = engine;
  const programs = targets.flatMap((target) =>
    isExternal(target) ? [] : (distributionOf(target.distribution).tools ?? []),
  );
  const goTool = (program: GoProgram): Tool => ({
    title: program.name,
    async pack(_scratch, progress) {
      const file = await goBinary(engine, { ...program, local: !forLinux }, progress);
      return { name: basename(file), kind: 'program', file };
    },
  });
  const helm: Tool = {
    title: 'helm',
    async pack(_scratch, progress) {
      const platform = forLinux ? architecture : undefined;
      return { name: carriedHelmName(platform), kind: 'program', file: await helmFile(platform, progress, signal) };
    },
  };
  const privateEngine: Tool = {
    title: 'the private engine',
    async pack(scratch, progress) {
      const name = debianRootName(architecture);
      await packDebianRoot(engine, join(scratch, name), progress);
      return { name, kind: 'folder', file: join(scratch, name) };
    },
  };
  return [
    ...[...new Set(programs)].map(goTool),
    ...(targets.map(platformFor).includes('kubernetes') ? [helm] : []),
    ...(engine.isPrivate ? [privateEngine] : []),
  ];
}
