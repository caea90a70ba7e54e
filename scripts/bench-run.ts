import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { execa } from 'execa';
import { attempt, lastLines } from '../harness/process/command.ts';
import { ownMemory } from './bench-figures.ts';

export const CLI = 'dist/harness/cli/main.js';

export interface Timing {
  seconds: number;
  /** The seconds after which the last failed check was printed. */
  lastFailureAt: number;
  peakGiB: number;
}

/** One `seatrial run`, from its start to the removal of its clusters. A run with another verdict measures nothing. */
export async function timeRun(
  scratch: string,
  args: string[],
  { env = {}, signal }: { env?: NodeJS.ProcessEnv; signal: AbortSignal },
): Promise<Timing> {
  signal.throwIfAborted();
  const command = `seatrial run ${args.join(' ')}`.slice(0, 100);
  console.error(`${command} ...`);
  const out = await mkdtemp(join(scratch, 'results-'));
  const start = performance.now();
  const seconds = (): number => (performance.now() - start) / 1000;
  const options = { env: { ...env, NO_COLOR: '1' }, all: true, reject: false } as const;
  const seatrial = execa(process.execPath, [CLI, 'run', ...args, '--out', out], options);
  let peakKiB = 0;
  const sampler = setInterval(() => {
    void attempt('ps', ['-A', '-o', 'pid=,ppid=,rss=,comm=']).then(({ stdout }) => {
      peakKiB = Math.max(peakKiB, ownMemory(stdout, seatrial.pid ?? -1));
    });
  }, 1000);
  let lastFailureAt = Number.NaN;
  for await (const line of seatrial) if (/^FAILED \S+\/\S+ {3}/.test(line)) lastFailureAt = seconds();
  const { exitCode, all } = await seatrial;
  clearInterval(sampler);
  if (exitCode !== (args.includes('--fault') ? 1 : 0)) {
    throw new Error(`${command} exited with ${exitCode}:\n${lastLines(all, 30)}`);
  }
  return { seconds: seconds(), lastFailureAt, peakGiB: peakKiB > 0 ? peakKiB / 2 ** 20 : Number.NaN };
}
