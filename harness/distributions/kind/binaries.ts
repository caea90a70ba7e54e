import { join } from 'node:path';
import { UNKNOWN_VERSION, type Build } from '../../config/target.ts';
import { UsageError } from '../../process/usage-error.ts';
import { contentKey } from '../../containers/cache.ts';
import { tryDocker } from '../../containers/client.ts';
import { lastLines } from '../../process/command.ts';
import { debianRootKey } from '../../containers/private-engine/debian.ts';
import type { Engine } from '../../containers/engine.ts';
import type { Progress } from '../../process/progress.ts';
import { writePartOfLayer } from '../../containers/images/archive.ts';
import { baseLayer, requireBase } from '../../containers/images/base.ts';
import type { Image } from '../../containers/images/image.ts';
import { assembleKindNode, podRuntime } from './image.ts';
import { kubernetesPrograms, releases } from './releases.ts';
import { ownPrograms, type OwnProgram } from '../own-programs.ts';
import { minorOf, packagedVersion } from '../release.ts';
import { sourcesOf } from '../../containers/images/sources.ts';
import { assembledImage } from '../../containers/images/store.ts';
import { copyInto, withContainer } from '../../containers/images/temporary-container.ts';

const VERSION_ARGS: Record<string, string[]> = {
  kubeadm: ['version', '-o', 'short'],
  kubectl: ['version', '--client'],
};

/** Without its "v". A plain `go build` stamps no version, and kubeadm cannot set such a program up. */
export function stampedVersion(said: string): string | undefined {
  return /^[^\n]*?\bv([1-9]\d*\.\d+\.\d+[\w.+-]*)/.exec(said)?.[1];
}

/** It is run where a pod would run it: this machine need not be Linux, and may have libraries that a pod lacks. */
async function versionOf(engine: Engine, { name, file }: OwnProgram, progress: Progress): Promise<string> {
  const key = contentKey(debianRootKey(engine.architecture), podRuntime.source);
  const { reference } = await assembledImage(engine, 'pod-runtime', key, async (scratch) => {
    await requireBase(sourcesOf(engine));
    const base = await baseLayer(engine, progress);
    return { layers: [await writePartOfLayer(join(scratch, 'layer'), base, podRuntime, engine.signal)] };
  });
  const create = ['--network=none', reference, `/${name}`, ...(VERSION_ARGS[name] ?? ['--version'])];
  const { stdout, stderr } = await withContainer(engine, create, async (container) => {
    await copyInto(engine, container, { [name]: { file } });
    return tryDocker(engine, ['start', '--attach', container], { limit: 'engineStart' });
  });
  const version = stampedVersion(stdout);
  if (version !== undefined) return version;
  throw new UsageError(
    `${file} reports no Kubernetes version. Build it with make, or set KUBE_GIT_VERSION. ` +
      `It said: ${lastLines(stdout + stderr, 3).slice(0, 400) || 'nothing'}`,
  );
}

/** The packaged release for the programs that a build lacks: the stated one, or else that of the build's own minor. */
export function releaseForTheRest(build: Build, seen: string, missing: string[]): string {
  const isStated = build.version !== UNKNOWN_VERSION;
  const minor = minorOf(isStated ? build.version : seen);
  const ofMinor = releases.find((each) => minorOf(each.version) === minor);
  const release = isStated ? packagedVersion(build, releases) : ofMinor?.packaged;
  if (release !== undefined) return release;
  throw new UsageError(
    `${build.binaries} has no ${missing.join(', ')}, and conda-forge has no release of ${minor} to take them from. ` +
      'Add them, or set `version` to the release that should give them.',
  );
}

/** An assembled node with the user's programs, and a release's in place of those that the user has not built. */
export async function kindNodeFromBinaries(
  engine: Engine,
  build: Build & { binaries: string },
  progress: Progress,
): Promise<Image> {
  const programs = await ownPrograms(build.binaries, kubernetesPrograms, engine.architecture);
  const missing = kubernetesPrograms.filter((name) => !programs.some((one) => one.name === name));
  // The API server, if it is there.
  const [first] = programs;
  const seen = await versionOf(engine, first, progress);
  if (missing.length === 0) return assembleKindNode(engine, seen, progress, { programs });
  const rest = releaseForTheRest(build, seen, missing);
  progress.say(`${build.binaries} has no ${missing.join(', ')}: Kubernetes ${rest} stands in.`);
  return assembleKindNode(engine, first.name === 'kube-apiserver' ? seen : rest, progress, { programs, rest });
}
