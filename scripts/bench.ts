// Measures seatrial against its speed limits, each beside its yardstick in one run: `npm run bench [-- PART…]`.
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { availableParallelism, cpus, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { z } from 'zod';
import { cachePath, entriesOf } from '../harness/containers/cache.ts';
import { messageOf } from '../harness/process/errors.ts';
import { check, failed, run } from '../harness/report/samples/runs.ts';
import { writeResults } from '../harness/report/store.ts';
import { allChecks } from '../suites/index.ts';
import { isMet, median, type Ratio, ratioTable } from './bench-figures.ts';
import { bareStarts } from './bench-kind.ts';
import { beforeAndAfterGrowth } from './bench-large.ts';
import { CLI, timeRun as timeRunIn, type Timing } from './bench-run.ts';

const KIND = 'kind@1.34';
const NOMAD = 'nomad@1.11';
const WITHOUT_IMAGES = 'node-auth/nodes-cannot-modify-other-nodes';
/** Two runs that do the same work differ by up to a tenth: Kubernetes and Nomad add random delays. */
const SAME_TIME = 1.1;
const FOUNDING_FAULTS = {
  'attach-as-node': KIND,
  'fsgroup-on-every-volume': KIND,
  'shared-kubelet-user': KIND,
  'cloud-account-unbound': KIND,
  'nomad-no-prestart-chown': NOMAD,
};

const scratch = await mkdtemp(join(tmpdir(), 'seatrial-bench-'));
// Ctrl-C reaches the run under way too, which must be waited for while it removes its clusters.
const interruption = new AbortController();
process.on('SIGINT', () => interruption.abort(new Error('Interrupted.')));

/** The median seconds of each Node command. They take turns, so that a busy moment hits all alike. */
async function inTurns(commands: string[][], rounds: number): Promise<number[]> {
  const times = commands.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, args] of commands.entries()) {
      interruption.signal.throwIfAborted();
      const start = performance.now();
      // Reading extra certificates would slow `node -e 0` and flatter the ratio.
      await execa(process.execPath, args, { env: { NODE_EXTRA_CA_CERTS: undefined }, stdout: 'ignore' });
      times[index]?.push((performance.now() - start) / 1000);
    }
  }
  return times.map(median);
}

const timeRun = (args: string[], env?: NodeJS.ProcessEnv): Promise<Timing> =>
  timeRunIn(scratch, args, { env, signal: interruption.signal });

const warmRuns = new Map<string, Promise<Timing>>();

/** Each is measured once for all parts. A run that added to the cache was not warm, and is made again. */
function warmRun(...args: string[]): Promise<Timing> {
  const measure = async (): Promise<Timing> => {
    const before = await entriesOf(cachePath('built'));
    const timing = await timeRun(args);
    return (await entriesOf(cachePath('built'))).length > before.length ? timeRun(args) : timing;
  };
  const timing = warmRuns.get(args.join(' ')) ?? measure();
  warmRuns.set(args.join(' '), timing);
  return timing;
}

let bareStart: Promise<number> | undefined;

async function inBareStarts(
  what: string,
  limit: number,
  measure: () => Promise<Pick<Timing, 'seconds'>>,
): Promise<Ratio> {
  const yardstick = await (bareStart ??= bareStarts(KIND, 5).then(median));
  return { what, value: (await measure()).seconds, against: '`kind create cluster`', yardstick, unit: 's', limit };
}

function memoryOf(what: string, { peakGiB: value }: Timing): Ratio {
  return { what: `Peak memory of ${what}`, value, against: 'Allowed', yardstick: 1, unit: 'GiB', limit: 1 };
}

/** Flags that select the checks that a pinned release had. */
async function checksOf(release: string): Promise<string[]> {
  const surface: unknown = JSON.parse(await readFile(join('scripts', 'releases', release, 'surface.json'), 'utf8'));
  return z
    .object({ checks: z.array(z.string()) })
    .parse(surface)
    .checks.map((id) => `--only=${id}`);
}

/** Results of the real checks, where one in ten fails with a diagnosis of its own. */
async function fleet(size: number): Promise<string> {
  const folder = join(scratch, `fleet-${size}`);
  for (let minor = 0; minor < size; minor++) {
    const checks = allChecks.map(({ id, title, why }, index) =>
      (index + minor) % 10 === 0 ? failed(id, `${why} ${minor}`) : check(id, 'passed', { title, message: why }),
    );
    await writeResults(folder, run(`kind@1.${minor}.0`, checks));
  }
  return folder;
}

const parts: Record<string, () => AsyncIterable<Ratio>> = {
  async *startup() {
    const commands = [['--help'], ['list'], ['explain', 'attach/attachment-is-created']];
    const [yardstick = 0, ...times] = await inTurns([['-e', '0'], ...commands.map((args) => [CLI, ...args])], 15);
    for (const [index, value] of times.entries()) {
      yield { what: `\`${commands[index]?.[0]}\``, value, against: '`node -e 0`', yardstick, unit: 's', limit: 5 };
    }
  },
  async *matrix() {
    const commands = [await fleet(20), await fleet(200)].map((folder) => [CLI, 'matrix', folder, '--out', scratch]);
    const [yardstick = 0, value = 0] = await inTurns(commands, 5);
    yield { what: '`matrix` of 200 targets', value, against: '20 targets', yardstick, unit: 's', limit: 12 };
  },
  async *kind() {
    const old = await checksOf('0.1.0');
    yield inBareStarts(`One check with no image on ${KIND}`, 1.4, () => warmRun(KIND, '--only', WITHOUT_IMAGES));
    yield inBareStarts(`The checks of 0.1.0 on ${KIND}, \`--quick\``, 3, () => warmRun(KIND, '--quick', ...old));
    yield inBareStarts(`\`run ${KIND} --quick\``, 5, () => warmRun(KIND, '--quick'));
    yield inBareStarts(`\`run ${KIND}\``, 12, () => warmRun(KIND));
    yield memoryOf(`\`run ${KIND}\``, await warmRun(KIND));
  },
  async *nomad() {
    yield inBareStarts(`\`run ${NOMAD}\``, 5, () => warmRun(NOMAD));
    yield memoryOf(`\`run ${NOMAD}\``, await warmRun(NOMAD));
  },
  async *large() {
    const { before, after } = await beforeAndAfterGrowth(KIND, scratch, timeRun);
    const what = 'a run on a large cluster';
    const against = 'Before it grew';
    yield { what: `Time of ${what}`, value: after.seconds, against, yardstick: before.seconds, unit: 's', limit: 2 };
    yield memoryOf(what, after);
  },
  async *faults() {
    for (const [fault, target] of Object.entries(FOUNDING_FAULTS)) {
      const yardstick = (await warmRun(target)).seconds;
      const { seconds, lastFailureAt: value } = await warmRun(target, '--fault', fault);
      const healthy = { against: `Healthy ${target}`, yardstick, unit: 's' } as const;
      yield { what: `Last failure of \`--fault ${fault}\``, value, ...healthy, limit: 1 };
      yield { what: `End of \`--fault ${fault}\``, value: seconds, ...healthy, limit: SAME_TIME };
    }
  },
  async *cold() {
    const caches = ['SEATRIAL_CACHE', 'GOCACHE', 'GOMODCACHE', 'CONDA_PKGS_DIRS'].map((name) => [
      name,
      join(scratch, name),
    ]);
    // Go's module cache is read-only otherwise, and could not be removed.
    const env = { ...Object.fromEntries(caches), GOFLAGS: `${process.env['GOFLAGS'] ?? ''} -modcacherw` };
    const [cold, warm] = [await timeRun([], env), await timeRun([], env)];
    const yardstick = (await warmRun(KIND)).seconds + (await warmRun(NOMAD)).seconds;
    yield {
      what: '`npm start`',
      value: warm.seconds,
      against: 'Its targets in turn',
      yardstick,
      unit: 's',
      limit: 0.8,
    };
    yield inBareStarts('What empty caches add to `npm start`', 9, async () => ({
      seconds: cold.seconds - warm.seconds,
    }));
  },
};

async function bench(chosen: string[]): Promise<number> {
  const unknown = chosen.find((name) => !Object.hasOwn(parts, name));
  if (unknown !== undefined) {
    console.error(`There is no part ${JSON.stringify(unknown)}. The parts are ${Object.keys(parts).join(', ')}.`);
    return 2;
  }
  const ratios: Ratio[] = [];
  let whole = true;
  for (const [name, measure] of Object.entries(parts)) {
    if (interruption.signal.aborted || (chosen.length > 0 && !chosen.includes(name))) continue;
    console.error(`== ${name}`);
    try {
      for await (const ratio of measure()) ratios.push(ratio);
    } catch (error) {
      console.error(`${name} could not be measured: ${messageOf(error)}`);
      whole = false;
    }
  }
  const machine = `${availableParallelism()} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB`;
  console.log(`\n${machine}, Node ${process.versions.node}.\n\n${ratioTable(ratios)}`);
  if (!ratios.every(isMet)) return 1;
  return whole && !interruption.signal.aborted ? 0 : 3;
}

try {
  process.exitCode = await bench(process.argv.slice(2));
} finally {
  await rm(scratch, { recursive: true, force: true });
}
