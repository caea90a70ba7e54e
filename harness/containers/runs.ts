import { randomBytes } from 'node:crypto';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { cachePath, entriesOf } from './cache.ts';
import { addressSchema } from './client.ts';
import { identify, isRunning, processSchema, thisMachine } from '../process/processes.ts';

export const RUN_NAME = /^seatrial-[0-9a-f]{8}$/;

const runSchema = z.object({
  /** Starts the name of every container, volume, network and cgroup of the run. */
  name: z.string().regex(RUN_NAME),
  machine: z.string(),
  owner: processSchema,
  kept: z.boolean(),
  address: addressSchema.optional(),
  privateEngine: z
    .object({
      slot: z.number().int(),
      socketDirectory: z.string(),
      cgroups: z.array(z.string()),
      /** `unshare`, whose child is the first process of the engine's namespaces. */
      keeper: processSchema.optional(),
    })
    .optional(),
});

/** What a run has made or is about to make, on disk, so that another process can remove it. */
export type Run = z.infer<typeof runSchema>;

export function runDirectory({ name }: Pick<Run, 'name'>): string {
  return cachePath('runs', name);
}

export function saveRun(run: Run): void {
  const file = `${runDirectory(run)}/run.json`;
  writeFileSync(`${file}.new`, JSON.stringify(run));
  renameSync(`${file}.new`, file);
}

/** Call it under the lock `sweep`, or a sweep could take its folder before the record is there. */
export function beginRun(): Run {
  const name = `seatrial-${randomBytes(4).toString('hex')}`;
  const run = { name, machine: thisMachine(), owner: identify(process.pid), kept: false };
  mkdirSync(cachePath('runs'), { recursive: true });
  mkdirSync(runDirectory(run), { mode: 0o700 });
  saveRun(run);
  return run;
}

export async function recordedRuns(): Promise<Run[]> {
  const runs = (await entriesOf(cachePath('runs'))).map(async (name) => {
    try {
      const run = runSchema.parse(JSON.parse(await readFile(cachePath('runs', name, 'run.json'), 'utf8')));
      return run.name === name ? [run] : [];
    } catch {
      // Just begun or just removed. A run makes nothing before its record.
      return [];
    }
  });
  return (await Promise.all(runs)).flat();
}

export function stateOf(run: Run): 'live' | 'kept' | 'dead' {
  if (run.machine !== thisMachine() || isRunning(run.owner)) return 'live';
  return run.kept ? 'kept' : 'dead';
}
