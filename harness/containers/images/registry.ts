import { once } from 'node:events';
import { connect } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { contentKey, locked } from '../cache.ts';
import { tryDocker, type EngineAddress } from '../client.ts';
import { lastLines, type Finished } from '../../process/command.ts';
import { viewOf, type Engine } from '../engine.ts';
import { limitMs } from '../../process/timeouts.ts';
import { inspectImage, removeImage, tagImage } from './engine-images.ts';
import { mayBeTransient, meansAbsent, meansOffline, meansOtherPlatform } from './pull-failure.ts';
import { loopbackPort, partsOf } from './references.ts';

const PULL_RETRIES = 3;

/** The same engine, taking images from `registry` in place of their makers'. */
export function throughRegistry(engine: Engine, registry: string | undefined): Engine {
  return viewOf(engine, { registry });
}

/** Throws if the engine has no way to the registry at the start of `reference`. */
export async function reachRegistry(engine: Engine, reference: string): Promise<void> {
  if (!engine.isPrivate) return;
  const port = loopbackPort(reference);
  if (port === undefined) {
    throw new Error(
      `The private engine has no route to ${reference}: it reaches only a registry at 127.0.0.1:PORT or localhost:PORT. ` +
        'Use Docker or Podman, or forward such a port to the registry.',
    );
  }
  // To the engine, a closed port is a connection that ends at once, and it would report only "EOF".
  const socket = connect({ host: '127.0.0.1', port });
  await once(socket, 'connect').catch((cause: unknown) => {
    throw new Error(`${reference} cannot be reached: nothing listens on 127.0.0.1:${port}.`, { cause });
  });
  socket.destroy();
  await engine.reverseForwardPort(port);
}

async function transfer(engine: Engine, args: string[], reference: string): Promise<Finished> {
  await reachRegistry(engine, reference);
  // The private engine's client has an empty configuration, and the credentials are in the user's.
  const config = engine.isPrivate ? ['--config', process.env['DOCKER_CONFIG'] || join(homedir(), '.docker')] : [];
  // Docker speaks plain HTTP to the loopback by itself.
  const plain = engine.address.client === 'podman' && loopbackPort(reference) ? ['--tls-verify=false'] : [];
  return tryDocker(engine, [...config, ...args, '--quiet', ...plain, reference]);
}

/** Returns the client's last line after a failure, and nothing after a success. */
export async function pull(engine: Engine, reference: string): Promise<string | undefined> {
  const { failure } = await transfer(engine, ['pull', '--platform', `linux/${engine.architecture}`], reference);
  return failure === '' ? undefined : lastLines(failure, 1);
}

function advice(failure: string, reference: string): string {
  const refused = /unauthorized|denied|auth(entication)? (credentials|required)/i.test(failure);
  return refused ? `. Credentials come from \`docker login ${reference.split('/')[0]}\`.` : '';
}

/** From a registry that the user named. False if it has no such image; any other failure throws. */
export async function pullIfThere(engine: Engine, reference: string): Promise<boolean> {
  const failure = await engine.progress.task(`Ask for ${reference}`, () => pull(engine, reference));
  if (failure === undefined || meansAbsent(failure)) return failure === undefined;
  throw new Error(`${reference} could not be pulled: ${failure}${advice(failure, reference)}`);
}

/** The registries that a run has no way to, each with the failure that showed it. */
const unreachable = new WeakMap<EngineAddress, Map<string, string>>();

/** From its makers' registry. Returns the failure if there is no registry at all, or no such image. Any other throws. */
export async function pullOfficial(engine: Engine, reference: string): Promise<string | undefined> {
  const [offline, { host }] = [unreachable.get(engine.address) ?? new Map<string, string>(), partsOf(reference)];
  if (offline.has(host)) return offline.get(host);
  let failure = await pull(engine, reference);
  for (let retries = 0; retries < PULL_RETRIES && mayBeTransient(failure ?? ''); retries++) {
    await sleep(limitMs('pullRetry') / PULL_RETRIES, undefined, { signal: engine.signal });
    failure = await pull(engine, reference);
  }
  if (failure !== undefined && meansOffline(failure)) unreachable.set(engine.address, offline.set(host, failure));
  if (failure === undefined || meansOffline(failure) || meansAbsent(failure) || meansOtherPlatform(failure)) {
    return failure;
  }
  throw new Error(
    `${reference} could not be pulled: ${failure}${advice(failure, reference)}\n` +
      'Try again, or name a mirror with `registry`. If this machine may reach no registry, set SEATRIAL_OFFLINE=1.',
  );
}

/** Runs `work`, which gives an image the name `remote` for a while. Another run must not take that name away meanwhile. */
async function withTemporaryName<T>(engine: Engine, remote: string, work: () => Promise<T>): Promise<T> {
  return locked(`name-${contentKey(engine.address.host, remote)}`, engine.signal, async () => {
    const wasThere = await inspectImage(engine, remote);
    try {
      return await work();
    } finally {
      if (!wasThere) await removeImage({ address: engine.address }, remote).catch(() => {});
    }
  });
}

/** As `pullIfThere`, and the engine then knows the image as `reference`. */
export function pullAs(engine: Engine, remote: string, reference: string): Promise<boolean> {
  return withTemporaryName(engine, remote, async () => {
    const isThere = await pullIfThere(engine, remote);
    if (isThere) await tagImage(engine, remote, reference);
    return isThere;
  });
}

export function push(engine: Engine, id: string, remote: string): Promise<void> {
  return withTemporaryName(engine, remote, async () => {
    await tagImage(engine, id, remote);
    const failure = lastLines((await transfer(engine, ['push'], remote)).failure, 1);
    if (failure !== '') throw new Error(`${remote} could not be pushed: ${failure}${advice(failure, remote)}`);
  });
}
