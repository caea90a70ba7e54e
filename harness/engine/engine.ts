import type { Server } from 'node:net';
import type { EngineAddress } from './client.ts';
import { findEngine } from './discovery.ts';
import { architectureOf, engineInfo, type Architecture } from './info.ts';
import { openInlet } from './inlet.ts';
import { privateEngineObstacle, startPrivateEngine } from './private.ts';
import type { Progress } from './progress.ts';
import { startRelay, type Route } from './relay.ts';
import { removeRun, sweep } from './remains.ts';
import { beginRun, runDirectory, saveRun, type Run } from './runs.ts';

/** The container engine of one run. Disposing of it removes all that the run made. */
export interface Engine extends AsyncDisposable {
  readonly address: EngineAddress;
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
  readonly kept: boolean;
  /** From now on, disposal leaves the engine and its clusters running, until `seatrial clean`. */
  keep(): void;
  /** The way from this machine to a port that a container published on the engine's loopback. */
  routeTo(port: number): Promise<Route>;
  /** Lets the engine itself reach a port on this machine's loopback. */
  admit(port: number): Promise<void>;
  /** For work that serves every target. */
  readonly progress: Progress;
}

/** The same engine, with other wishes for its images. Dispose of the original only. */
export function viewOf(engine: Engine, wishes: Partial<Pick<Engine, 'architecture' | 'registry'>>): Engine {
  return {
    ...engine,
    ...wishes,
    get kept() {
      return engine.kept;
    },
  };
}

export function noEngineAdvice(obstacle: string, passedOver: string[]): string {
  return [
    ...passedOver,
    `No container engine was found, and seatrial cannot start its own: ${obstacle}.`,
    'Install and start Docker Engine, Docker Desktop or Podman (with its socket), or set DOCKER_HOST.',
  ].join('\n');
}

async function connect(run: Run, progress: Progress, signal?: AbortSignal): Promise<EngineAddress> {
  const { found, passedOver } = await findEngine();
  if (found !== undefined) {
    run.address = found.address;
    saveRun(run);
    return found.address;
  }
  const obstacle = await privateEngineObstacle();
  if (obstacle !== undefined) throw new Error(noEngineAdvice(obstacle, passedOver));
  for (const line of passedOver) progress.say(line);
  progress.say(
    'No container engine was found: seatrial starts a private one, and assembles the images that it is not given.',
  );
  return startPrivateEngine(run, progress, signal);
}

export async function openEngine({ progress, signal }: { progress: Progress; signal?: AbortSignal }): Promise<Engine> {
  const { removed, problems } = await sweep(['dead'], signal);
  for (const name of removed) progress.say(`Removed what the interrupted run ${name} had left.`);
  for (const problem of problems) progress.say(problem);

  const run = beginRun();
  try {
    const address = await connect(run, progress, signal);
    const keeper = run.privateEngine?.keeper;
    let removal: Promise<void> | undefined;
    const inlets = new Map<number, Promise<Server>>();
    const architecture = architectureOf((await engineInfo(address.host)).machine);
    return {
      address,
      architecture,
      nativeArchitecture: architecture,
      isPrivate: keeper !== undefined,
      runName: run.name,
      workDirectory: runDirectory(run),
      signal,
      get kept() {
        return run.kept;
      },
      keep() {
        run.kept = true;
        saveRun(run);
      },
      routeTo: async (port) => (keeper === undefined ? { port, close() {} } : startRelay(keeper.pid, port)),
      async admit(port) {
        if (keeper !== undefined && !inlets.has(port)) inlets.set(port, openInlet(keeper.pid, port));
        await inlets.get(port);
      },
      progress,
      async [Symbol.asyncDispose]() {
        for (const inlet of await Promise.allSettled(inlets.values())) {
          if (inlet.status === 'fulfilled') inlet.value.close();
        }
        if (!run.kept) await (removal ??= removeRun(run));
      },
    };
  } catch (error) {
    await removeRun(run);
    throw error;
  }
}
