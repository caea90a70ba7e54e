// Runs the same targets again and again, and names each check whose outcome varies: `npm run steadiness [-- RUNS]`.
import { mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { table } from '../harness/report/markdown.ts';
import type { Results } from '../harness/report/results.ts';
import { readResults } from '../harness/report/search.ts';
import { unsteadyChecks } from './steadiness-verdict.ts';

const TARGETS = ['kind@1.34', 'nomad@1.11'];
/** It ends when its input closes, so it cannot outlive this process. */
const SPIN = `
  for (let core = 0; core < ${availableParallelism()}; core++) new (require('node:worker_threads').Worker)('for (;;);', { eval: true });
  process.stdin.on('end', () => process.exit()).resume();`;

/** In a session of its own, like a build in another terminal: Linux shares the cores out by session. */
function keepCoresBusy(): Disposable {
  const spinner = execa(process.execPath, ['-e', SPIN], { detached: true, reject: false });
  return { [Symbol.dispose]: () => void spinner.kill() };
}

const runs = Number(process.argv[2] ?? 10);
if (!Number.isInteger(runs) || runs < 2) {
  console.error('Give the number of runs, which is at least 2.');
  process.exit(2);
}
// Ctrl-C reaches the run under way too, which must be waited for while it removes its clusters.
const interruption = new AbortController();
process.on('SIGINT', () => interruption.abort());

await mkdir('results', { recursive: true });
const folder = await mkdtemp(join('results', 'steadiness-'));
const series: Results[][] = [];
const rows: string[][] = [];
let green = true;
for (let run = 1; run <= runs && !interruption.signal.aborted; run++) {
  const isBusy = run % 3 === 0;
  using _load = isBusy ? keepCoresBusy() : undefined;
  const out = join(folder, `${run}`);
  const args = ['dist/harness/cli/main.js', 'run', ...TARGETS, `--jobs=${TARGETS.length}`, '--out', out];
  const { exitCode, all, durationMs } = await execa(process.execPath, args, { all: true, reject: false });
  await writeFile(`${out}.log`, all);
  series.push(await readResults([out]));
  green &&= exitCode === 0;
  const row = [`${run}`, isBusy ? 'busy' : 'free', `${exitCode}`, `${Math.round(durationMs / 1000)} s`];
  rows.push(row);
  console.error(`Run ${row.join(', ')}`);
}

const unsteady = unsteadyChecks(series);
console.log(['', ...table(['Run', 'Cores', 'Exit code', 'Time'], rows), ''].join('\n'));
console.log(unsteady.join('\n') || `Every check had one outcome in all ${series.length} runs.`);
console.log(`The results are in ${folder}.`);
process.exitCode = unsteady.length > 0 || !green || series.length < runs ? 1 : 0;
