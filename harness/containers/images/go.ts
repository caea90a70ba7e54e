import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { basename, join, posix } from 'node:path';
import semver from 'semver';
import { officialBases } from './official.ts';
import { cachePath, contentKey, markUsed, withScratch } from '../cache.ts';
import { docker } from '../client.ts';
import { attempt, output } from '../../process/command.ts';
import { viewOf, type Engine } from '../engine.ts';
import { fixturePath } from '../../process/fixture-path.ts';
import { architectureOf, type Architecture } from '../info.ts';
import type { Progress } from '../../process/progress.ts';
import { condaPackages } from './conda.ts';
import { readSources } from './source-files.ts';
import { officialImage } from './store.ts';
import { copyInto, copyOutOf, withContainer } from './temporary-container.ts';

const goVersion = '1.26';

// Without inlining and debug data a build takes far less time, and none of these programs is busy.
export const buildFlags = ['-trimpath', '-gcflags=all=-l -dwarf=false', '-ldflags=-s -w'];
export const buildEnvironment = { CGO_ENABLED: '0', GOGC: '400', GOWORK: 'off' };

export interface GoProgram {
  name: string;
  /** A folder of fixtures/. */
  module: 'programs' | 'node-tools' | 'containerd';
  package: string;
  /** It runs on this machine, not in a container. */
  local?: boolean;
  /** It has the Kubernetes client libraries, which take minutes to compile. */
  isLarge?: boolean;
}

/** Whether a file of its module goes into a program. The folders of other commands do not. */
export function goesInto(program: Pick<GoProgram, 'package'>, path: string): boolean {
  if (path === 'go.mod' || path === 'go.sum') return true;
  if (!program.package.startsWith('./') || path.endsWith('_test.go')) return false;
  return !path.startsWith('cmd/') || `./${path}`.startsWith(`${program.package}/`);
}

/** The name that `go build` gives to a package's program. */
function outputName(program: GoProgram): string {
  return posix.basename(program.package.replace(/\/v\d+$/, ''));
}

function platformOf(program: GoProgram, architecture: Architecture): Record<string, string> {
  return program.local
    ? { GOOS: process.platform, GOARCH: architectureOf(process.arch) }
    : { GOOS: 'linux', GOARCH: architecture };
}

export async function goKey(program: GoProgram, architecture: Architecture): Promise<string> {
  const sources = await readSources(fixturePath(program.module), (path) => goesInto(program, path));
  return contentKey(program.package, sources, buildFlags, platformOf(program, architecture));
}

async function hasGo(): Promise<boolean> {
  const version = semver.coerce((await attempt('go', ['env', 'GOVERSION'])).stdout);
  return version !== null && semver.satisfies(version, `>=${goVersion}`);
}

/** Builds programs of one module and platform into `scratch`/out, with the user's Go, a container or conda-forge's Go. */
async function compile(engine: Engine, programs: [GoProgram, ...GoProgram[]], scratch: string): Promise<void> {
  const { signal } = engine;
  const into = join(scratch, 'out');
  await mkdir(into);
  const cwd = fixturePath(programs[0].module);
  const env = { ...platformOf(programs[0], engine.architecture), ...buildEnvironment };
  const build = (out: string): string[] => [
    'build',
    ...buildFlags,
    '-buildvcs=false',
    `-o=${out}/`,
    ...programs.map((program) => program.package),
  ];
  // A compiler that is ended leaves its work files.
  const local = { ...env, GOTMPDIR: scratch };
  if (await hasGo()) {
    await output('go', build(into), { cwd, env: local, signal });
    return;
  }
  const image = await officialImage(viewOf(engine, { architecture: engine.nativeArchitecture }), officialBases.go);
  if (typeof image === 'string') {
    const root = join(await condaPackages([`go=${goVersion}`], { signal }), 'go');
    await output(join(root, 'bin', 'go'), build(into), { cwd, env: { ...local, GOROOT: root }, signal });
    return;
  }
  const variables = [...Object.entries(env).map((pair) => pair.join('=')), 'GOPROXY', 'GOSUMDB'];
  const options = ['--workdir', '/src', ...variables.flatMap((variable) => ['--env', variable])];
  await withContainer(engine, [...options, image.reference, 'go', ...build('/out')], async (container) => {
    const sources = await readSources(cwd, () => true);
    await copyInto(engine, container, Object.fromEntries(sources.map(([path, text]) => [`src/${path}`, { text }])));
    await docker(engine, ['start', '--attach', container], { limit: 'build' });
    for (const name of programs.map(outputName)) await copyOutOf(engine, container, `/out/${name}`, join(into, name));
  });
}

/**
 * The program's path in the cache. If it is missing, those of `alongside` that are missing too are built in the same
 * `go build`, which compiles their shared packages once. They must be of the same module and platform.
 */
export async function goBinary(
  engine: Engine,
  program: GoProgram,
  progress: Progress,
  alongside: GoProgram[] = [],
): Promise<string> {
  const pathOf = async (each: GoProgram): Promise<string> =>
    cachePath('built', `${each.name}-${await goKey(each, engine.architecture)}`);
  const path = await pathOf(program);
  if (markUsed(basename(path))) return path;

  // Builds take turns, or each would compile the standard library. Only the long one keeps no other waiting.
  await withScratch(program.isLarge ? 'go-large' : 'go', engine.signal, async (scratch) => {
    if (existsSync(path)) return;
    const missing = new Map([[program, path]]);
    for (const other of alongside) if (!existsSync(await pathOf(other))) missing.set(other, await pathOf(other));
    const others = [...missing.keys()].filter((each) => each !== program);
    await progress.task(`Compile ${[program, ...others].map(({ name }) => name).join(', ')}`, () =>
      compile(engine, [program, ...others], scratch),
    );
    for (const [each, final] of missing) await rename(join(scratch, 'out', outputName(each)), final);
  });
  return path;
}
