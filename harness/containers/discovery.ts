import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { EngineAddress } from './client.ts';
import { attempt, succeeds } from '../process/command.ts';
import { messageOf } from '../process/errors.ts';
import { engineInfo, isPodman } from './info.ts';

interface HostSettings {
  env: Record<string, string | undefined>;
  home: string;
  /** The address in Docker's current context. */
  contextHost: string | undefined;
  /** The socket of Podman's virtual machine. */
  podmanMachine: string | undefined;
}

interface EngineLocation {
  host: string;
  source: string;
  /** The user named this one: if it is dead, no other may stand in. */
  named: boolean;
}

/** Where an engine may be, in the order in which to look. */
export function engineLocations({ env, home, contextHost, podmanMachine }: HostSettings): EngineLocation[] {
  if (env['DOCKER_HOST']) return [{ host: env['DOCKER_HOST'], source: 'DOCKER_HOST', named: true }];
  if (env['DOCKER_CONTEXT']) {
    if (contextHost === undefined)
      throw new Error(`Docker has no context "${env['DOCKER_CONTEXT']}" (DOCKER_CONTEXT).`);
    return [{ host: contextHost, source: 'DOCKER_CONTEXT', named: true }];
  }
  const runtime = env['XDG_RUNTIME_DIR'];
  const socket = (path: string | undefined): string | undefined => path && `unix://${path}`;
  const places: [string, string | undefined][] = [
    ["Docker's context", contextHost],
    ["Docker's socket", socket('/var/run/docker.sock')],
    ['Docker Desktop', socket(join(home, '.docker/run/docker.sock'))],
    ['Docker Desktop', socket(join(home, '.docker/desktop/docker.sock'))],
    ['rootless Docker', socket(runtime && join(runtime, 'docker.sock'))],
    ['Podman', socket(runtime && join(runtime, 'podman/podman.sock'))],
    ['Podman', socket('/run/podman/podman.sock')],
    ['Podman', socket(podmanMachine)],
  ];
  return places
    .flatMap(([source, host]) => (host ? [{ host, source, named: false }] : []))
    .filter(({ host }, index, all) => all.findIndex((other) => other.host === host) === index);
}

/** Ports are published on the engine's loopback and files are mounted from here, so the engine must be local. */
export function isLocal(host: string): boolean {
  return /^(unix|npipe):\/\/.|^(tcp|https?):\/\/(localhost|127\.0\.0\.1):\d+\/?$/.test(host);
}

async function answer(program: string, args: string[]): Promise<string | undefined> {
  const { exitCode, stdout } = await attempt(program, args, { limit: 'engineRequest' });
  return (exitCode === 0 && stdout.trim()) || undefined;
}

async function clientFor({ host, source }: EngineLocation): Promise<EngineAddress['client']> {
  // Docker's client can drive Podman, but not the other way round.
  const clients = (await isPodman(host)) ? (['podman', 'docker'] as const) : (['docker'] as const);
  for (const client of clients) if (await succeeds(client, ['--version'])) return client;
  throw new Error(`An engine answers at ${host} (${source}), but ${clients[0]} is not on PATH.`);
}

/** The user's engine, if there is one, and what was wrong with those that were passed over. */
export async function findEngine(): Promise<{ found?: EngineAddress; passedOver: string[] }> {
  const [contextHost, podmanMachine] = await Promise.all([
    answer('docker', ['context', 'inspect', '--format', '{{.Endpoints.docker.Host}}']),
    answer('podman', ['machine', 'inspect', '--format', '{{.ConnectionInfo.PodmanSocket.Path}}']),
  ]);
  const passedOver: string[] = [];
  for (const location of engineLocations({ env: process.env, home: homedir(), contextHost, podmanMachine })) {
    const { host, source, named } = location;
    if (!named && host.startsWith('unix://') && !existsSync(host.slice('unix://'.length))) continue;
    const info = isLocal(host) ? await engineInfo(host).catch(messageOf) : 'it is not on this machine';
    if (typeof info !== 'string') return { found: { host, client: await clientFor(location), env: {} }, passedOver };
    const problem = `The engine at ${host} (${source}) cannot be used: ${info}.`;
    if (named) throw new Error(`${problem} Start it, or unset ${source}.`);
    passedOver.push(problem);
  }
  return { passedOver };
}
