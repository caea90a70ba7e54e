import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';

const SAMPLE_MS = 3000;
/** The cores are idle for a part of a cluster's start, too. By now its checks have begun. */
const START_MS = 30_000;
const IDLE_CORES_FOR_A_START = 0.8;

interface Circumstances {
  running: number;
  /** So many clusters can run their checks at once. */
  sure: number;
  sinceLastStartMs: number;
  idleCores: number;
}

export function mayStart({ running, sure, sinceLastStartMs, idleCores }: Circumstances): boolean {
  return running < sure || (sinceLastStartMs >= START_MS && idleCores >= IDLE_CORES_FOR_A_START);
}

const idleMs = (): number => cpus().reduce((sum, { times }) => sum + times.idle, 0);

async function sampleIdleCores(): Promise<number> {
  const [before, start] = [idleMs(), performance.now()];
  await sleep(SAMPLE_MS);
  return (idleMs() - before) / (performance.now() - start);
}

/**
 * Runs a long queue of clusters, at most `jobs` at once. A run keeps two cores busy for a minute, and then mostly waits for
 * nodes to restart. So the next one starts when the cores fall idle: two that share them would both take longer than in turn.
 */
export function whenCoresAreIdle(jobs: number, signal: AbortSignal): <T>(run: () => Promise<T>) => Promise<T> {
  const [slots, inTurn] = [pLimit(jobs), pLimit(1)];
  const sure = Math.max(1, Math.floor(cpus().length / 2));
  let [running, lastStart] = [0, -Infinity];
  async function awaitTurn(): Promise<void> {
    let idleCores = 0;
    while (
      !signal.aborted &&
      !mayStart({ running, sure, sinceLastStartMs: performance.now() - lastStart, idleCores })
    ) {
      idleCores = await sampleIdleCores();
    }
    running++;
    lastStart = performance.now();
  }
  return (run) => slots(() => inTurn(awaitTurn).then(() => run().finally(() => running--)));
}
