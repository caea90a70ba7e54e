import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import Dockerode from 'dockerode';
import { debug, since } from '../process/debug-log.ts';
import { messageOf } from '../process/errors.ts';
import type { TimeoutName } from '../process/timeouts.ts';
import { within } from '../process/waiting.ts';
import type { Reachable } from './client.ts';

export function connectionTo(host: string): Dockerode.DockerOptions {
  const [, socketPath] = /^(?:unix|npipe):\/\/(.+)$/.exec(host) ?? [];
  if (socketPath !== undefined) return { socketPath, host: undefined };
  const { hostname, port } = new URL(host);
  if (!process.env['DOCKER_TLS_VERIFY']) return { host: hostname, port, protocol: 'http' };
  const directory = process.env['DOCKER_CERT_PATH'] ?? join(homedir(), '.docker');
  const [ca, cert, key] = ['ca', 'cert', 'key'].map((name) => readFileSync(join(directory, `${name}.pem`)));
  return { host: hostname, port, protocol: 'https', ca, cert, key };
}

/** For `.catch`: undefined where the engine has no such object. */
export function ifAbsent(error: unknown): undefined {
  if (error instanceof Error && 'statusCode' in error && error.statusCode === 404) return undefined;
  throw error;
}

/**
 * Calls the engine's API, in which Docker and Podman answer alike. `what` completes "Could not …". The requests of
 * `call` are aborted at the time limit and at the engine's signal, and `aborted` then fires.
 */
export async function callEngine<T>(
  { address, signal }: Reachable,
  what: string,
  call: (api: Dockerode, aborted: AbortSignal) => Promise<T>,
  limit: TimeoutName = 'engineCommand',
): Promise<T> {
  signal?.throwIfAborted();
  const [start, giveUp] = [performance.now(), new AbortController()];
  const api = new Dockerode(connectionTo(address.host));
  // Not all of dockerode's methods pass a signal on.
  const dial = api.modem.dial.bind(api.modem);
  api.modem.dial = (request, done) => dial({ ...request, abortSignal: giveUp.signal }, done);
  try {
    const result = await within('the engine', { limit, signal }, call(api, giveUp.signal));
    debug('request', `${what}: done (${since(start)})`);
    return result;
  } catch (cause) {
    giveUp.abort();
    signal?.throwIfAborted();
    debug('request', `${what}: ${messageOf(cause)} (${since(start)})`);
    throw new Error(`Could not ${what}: ${messageOf(cause).trim()}`, { cause });
  }
}
