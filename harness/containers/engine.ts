import type { Server } from 'node:net';
import { cacheAdvice, cachePath, locked } from './cache.ts';
import type { EngineAddress } from './client.ts';
import { findEngine } from './discovery.ts';
import { diskProbe } from '../process/disk.ts';
import { architectureOf, engineInfo, hasOurKernel, isListening, type Architecture, type EngineInfo } from './info.ts';
import { openReversePortForward } from './private-engine/reverse-port-forward.ts';
import type { HealthProbe } from '../process/health-monitor.ts';
import { privateEngineObstacle, startPrivateEngine } from './private-engine/engine.ts';
import type { Progress } from '../process/progress.ts';
import { startPortForward, type PortForward } from './private-engine/port-forward.ts';
import { emptyRun, removeRun, sweep, trimAfter } from './leftovers.ts';
import { beginRun, runDirectory, saveRun, type Run } from './runs.ts';
import { unlessAborted } from '../process/waiting.ts';

/** The container engine of one run. Disposing of it removes all that the run made. */
export interface Engine extends AsyncDisposable {
  readonly address: EngineAddress;
  readonly info: EngineInfo;
  /** The architecture that images are pulled and built for. */
  readonly architecture: Architecture;
  /** The engine's own, which is another only while images are gathered for another machine. */
  readonly nativeArchitecture: Architecture;
  /** Where images come from, in place of their makers' registries. */
  readonly registry?: string;
  /** seatrial started it. It has no route out, so it pulls only from the machine's loopback. */
  readonly isPrivate: boolean;
  /** Whatever has a name that starts with this and a dash is removed with the run. */
  readonly runName: string;
  /** A folder of the run that only its user can read. */
  readonly workDirectory: string;
  readonly signal?: AbortSignal;
  /** Whether it is alive, and has free disk space. */
  readonly healthProbes: HealthProbe[];
  isKept(): boolean;
  /** From now on, disposal leaves the engine and its clusters running, until `seatrial clean`. */
  keep(): void;
  /** The creation of a container was broken off. It may yet appear, so the next run or `clean` has to look again. */
  expectLateContainer(): void;
  /** The way from this machine to a port that a container published on the engine's loopback. */
  forwardPort(port: number): Promise<PortForward>;
  /** Lets the engine itself reach a port on this machine's loopback. */
  reverseForwardPort(port: number): Promise<void>;
  /** For work that serves every target. */
  readonly progress: Progress;
}

/** The same engine, with another source or architecture for its images, or another signal. Dispose of the original only. */
export function viewOf(
  engine: Engine,
  overrides: Partial<Pick<Engine, 'architecture' | 'registry' | 'signal'>>,
): Engine {
  return { ...engine, ...overrides };
}

function noEngineAdvice(obstacle: string, passedOver: string[]): string {
  return [
    ...passedOver,
    `No container engine was found, and seatrial cannot start its own: ${obstacle}.`,
    'Install and start Docker Engine, Docker Desktop or Podman (with its socket), or set DOCKER_HOST.',
  ].join('\n');
}

/** The user's engine, or none where the private one will do. Throws if neither can be had. Starts nothing. */
export async function usableEngine(): ReturnType<typeof findEngine> {
  const { found, passedOver } = await findEngine();
  const obstacle = found ? undefined : await privateEngineObstacle();
  if (obstacle !== undefined) throw new Error(noEngineAdvice(obstacle, passedOver));
  return { found, passedOver };
}

async function connect(run: Run, progress: Progress, signal?: AbortSignal): Promise<EngineAddress> {
  const { found, passedOver } = await unlessAborted(signal, usableEngine());
  if (found !== undefined) {
    run.address = found;
    saveRun(run);
    return found;
  }
  for (const line of passedOver) progress.say(line);
  progress.say(
    'No container engine was found: seatrial starts a private one, and assembles the images that it is not given.',
  );
  return startPrivateEngine(run, progress, signal);
}

function healthProbesOf({ host }: EngineAddress, info: EngineInfo, isPrivate: boolean): HealthProbe[] {
  const of = `The ${isPrivate ? 'private ' : ''}engine at ${host}`;
  // The private engine's data is in the cache.
  const data = isPrivate || !hasOurKernel(info) ? undefined : info.dataDirectory;
  return [
    diskProbe(cachePath(), cacheAdvice()),
    ...(data === undefined ? [] : [diskProbe(data, "It holds the engine's images and containers.")]),
    { of, look: async () => ((await isListening(host)) ? undefined : `${of} has stopped.`) },
  ];
}

export async function openEngine({ progress, signal }: { progress: Progress; signal?: AbortSignal }): Promise<Engine> {
  const openedAt = Date.now();
  const { removed, problems } = await sweep(['dead'], signal);
  for (const name of removed) progress.say(`Removed what the interrupted run ${name} had left.`);
  for (const problem of problems) progress.say(problem);

  const run = await locked('sweep', signal, async () => beginRun());
  try {
    const address = await connect(run, progress, signal);
    const keeper = run.privateEngine?.keeper;
    let removal: Promise<void> | undefined;
    const reverseForwards = new Map<number, Promise<Server>>();
    let mayGetLateContainer = false;
    const info = await engineInfo(address.host);
    const architecture = architectureOf(info.machine);
    async function leave(): Promise<void> {
      const dropped = signal?.aborted ? [] : await trimAfter(run, openedAt).catch(() => []);
      if (dropped.length > 0) progress.say(`To keep the cache within its limit, removed ${dropped.join(', ')}.`);
      await (mayGetLateContainer ? emptyRun : removeRun)(run);
    }
    return {
      address,
      info,
      architecture,
      nativeArchitecture: architecture,
      isPrivate: keeper !== undefined,
      runName: run.name,
      workDirectory: runDirectory(run),
      signal,
      healthProbes: healthProbesOf(address, info, keeper !== undefined),
      isKept: () => run.kept,
      keep() {
        run.kept = true;
        saveRun(run);
      },
      expectLateContainer() {
        // The private engine's next start removes all that is in it.
        mayGetLateContainer = keeper === undefined;
      },
      forwardPort: async (port) => (keeper === undefined ? { port, close() {} } : startPortForward(keeper.pid, port)),
      async reverseForwardPort(port) {
        if (keeper !== undefined && !reverseForwards.has(port))
          reverseForwards.set(port, openReversePortForward(keeper.pid, port));
        await reverseForwards.get(port);
      },
      progress,
      async [Symbol.asyncDispose]() {
        for (const forward of await Promise.allSettled(reverseForwards.values())) {
          if (forward.status === 'fulfilled') forward.value.close();
        }
        if (!run.kept) await (removal ??= leave());
      },
    };
  } catch (error) {
    // The first failure is the cause. What stays is recorded, and goes with the next sweep.
    await removeRun(run).catch(() => {});
    throw error;
  }
}
