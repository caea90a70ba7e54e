import { cpus } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';

const SAMPLE_MS = 3000;
const IDLE_CORES_FOR_A_START = 0.8;

type Run<T> = (onChecksBegun: () => void) => Promise<T>;

interface Circumstances {
  running: number;
  /** So many clusters can run their checks at once. */
  sure: number;
  /** So many of those running have not begun their checks. The cores are idle for a part of a cluster's start, too. */
  starting: number;
  idleCores: number;
}

export function mayStart({ running, sure, starting, idleCores }: Circumstances): boolean {
  return running < sure || (starting === 0 && idleCores >= IDLE_CORES_FOR_A_START);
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
export function whenCoresAreIdle(jobs: number, signal: AbortSignal): <T>(run: Run<T>) => Promise<T> {
  const [slots, inTurn] = [pLimit(jobs), pLimit(1)];
  const sure = Math.max(1, Math.floor(cpus().length / 2));
  const [running, starting] = [new Set<symbol>(), new Set<symbol>()];
  async function awaitTurn(id: symbol): Promise<void> {
    let idleCores = 0;
    while (!signal.aborted && !mayStart({ running: running.size, sure, starting: starting.size, idleCores })) {
      idleCores = await sampleIdleCores();
    }
    running.add(id);
    starting.add(id);
  }
  return (run) =>
    slots(async () => {
      const id = Symbol();
      await inTurn(awaitTurn, id);
      try {
        return await run(() => void starting.delete(id));
      } finally {
        starting.delete(id);
        running.delete(id);
      }
    });
}
