import { join } from 'node:path';
import semver from 'semver';
import type { Build } from '../../config/target.ts';
import { contentKey } from '../../containers/cache.ts';
import { docker, tryDocker } from '../../containers/client.ts';
import { debianRootKey } from '../../containers/private-engine/debian.ts';
import type { Engine } from '../../containers/engine.ts';
import type { Progress } from '../../process/progress.ts';
import { writeLayer, writePartOfLayer, type Contents } from '../../containers/images/archive.ts';
import { baseLayer, requireBase } from '../../containers/images/base.ts';
import { requireImage } from '../../containers/images/engine-images.ts';
import type { Image } from '../../containers/images/image.ts';
import { ownPrograms, type OwnProgram } from '../own-programs.ts';
import { loopbackPort, ownReference } from '../../containers/images/references.ts';
import { sourcesOf } from '../../containers/images/sources.ts';
import { assembledImage, findImage, officialImage, withoutRegistry } from '../../containers/images/store.ts';
import { copyInto, withContainer } from '../../containers/images/temporary-container.ts';
import type { ImageBuilder } from '../distribution.ts';
import { minorOf } from '../release.ts';
import { officialK3sImage, releases } from './releases.ts';

/** Where k3s's installer puts it. That is ahead of the k3s in rancher/k3s's /bin. */
export const ownK3s = '/usr/local/bin/k3s';

/** The image of the catalogue's oldest k3s that is not of an earlier minor, or else of its newest. */
export function nearestK3sImage(version: string): string {
  const wanted = semver.coerce(version);
  const nearest =
    releases.find((each) => wanted !== null && semver.satisfies(wanted, `<=${minorOf(each.version)}`)) ??
    releases.at(-1);
  if (nearest === undefined) throw new Error('The catalogue has no image of k3s.');
  return officialK3sImage(nearest.version);
}

const contentsOf = ({ file }: OwnProgram): Contents => ({ [ownK3s.slice(1)]: { file } });

async function onOfficialImage(engine: Engine, official: Image, k3s: OwnProgram): Promise<Image> {
  const reference = ownReference('k3s-node', contentKey(official.id, k3s.digest));
  if ((await findImage(engine, reference, 'own')) === undefined) {
    await withContainer(engine, [official.reference], async (container) => {
      await copyInto(engine, container, contentsOf(k3s));
      await docker(engine, ['commit', container, reference]);
    });
  }
  const { id } = await requireImage(engine, reference);
  return { reference, id, origin: 'own' };
}

/** The user's k3s on the nearest rancher/k3s, or on seatrial's base where that cannot be had. */
async function k3sNodeFromBinaries(
  engine: Engine,
  { binaries, version }: Build & { binaries: string },
  progress: Progress,
): Promise<Image> {
  const [k3s] = await ownPrograms(binaries, ['k3s'], engine.architecture);
  const official = await officialImage(engine, nearestK3sImage(version));
  if (typeof official === 'object') return onOfficialImage(engine, official, k3s);
  if (!engine.isPrivate) progress.say(`${k3s.file} runs on a node that is assembled from packages: ${official}.`);
  const tag = contentKey(debianRootKey(engine.architecture), k3s.digest);
  return assembledImage(engine, 'k3s-node', tag, async (scratch) => {
    await requireBase(sourcesOf(engine));
    const layer = await writeLayer(join(scratch, 'node'), contentsOf(k3s), engine.signal);
    // containerd's overlay storage cannot lie on the container's own.
    return { layers: [await baseLayer(engine, progress), layer], volumes: ['/var/lib'] };
  });
}

/** sleep, and what loads it. */
const pauseFiles = /^(lib|lib64|usr\/bin\/sleep)$|^usr\/lib(64)?\/([^/]+-linux-gnu\/)?(ld-|libc\.so)/;

function hasNoRegistry(engine: Engine, nodes: Image[]): boolean {
  const { registry } = engine;
  const isAway = registry === undefined ? withoutRegistry(engine, 'pause') : engine.isPrivate || loopbackPort(registry);
  return Boolean(isAway) || nodes.some(({ origin }) => origin === 'assembled');
}

export function pauseImageIn(help: string): string | undefined {
  return /^\s*--pause-image\b.*\(default: "([^"]+)"\)/m.exec(help)?.[1];
}

async function pauseImageOf(engine: Engine, { reference }: Image): Promise<string | undefined> {
  const create = ['--network=none', '--entrypoint=k3s', reference, 'agent', '--help'];
  const { stdout } = await withContainer(engine, create, (name) => tryDocker(engine, ['start', '--attach', name]));
  return pauseImageIn(stdout);
}

/**
 * No pod starts without it. So the engine pulls it, with the user's login, and the nodes do not. Where they have no
 * registry, seatrial makes one.
 */
async function k3sPause(engine: Engine, nodes: Image[], progress: Progress): Promise<Image | undefined> {
  const [first] = nodes;
  if (first && !hasNoRegistry(engine, nodes)) {
    const name = await pauseImageOf(engine, first);
    const official = name === undefined ? undefined : await officialImage(engine, name);
    if (typeof official !== 'string') return official;
  }
  const tag = contentKey(debianRootKey(engine.architecture), pauseFiles.source);
  return assembledImage(engine, 'pause', tag, async (scratch) => {
    const base = await baseLayer(engine, progress);
    const layer = await writePartOfLayer(join(scratch, 'layer'), base, pauseFiles, engine.signal);
    return { layers: [layer], entrypoint: ['/usr/bin/sleep', 'infinity'] };
  });
}

export const imageBuilder: ImageBuilder = { fromBinaries: k3sNodeFromBinaries, pause: k3sPause };
