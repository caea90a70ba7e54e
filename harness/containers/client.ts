import { z } from 'zod';
import { attempt, output, type CommandOptions, type Finished } from '../process/command.ts';

/** How to talk to an engine. Plain data. */
export const addressSchema = z.object({
  /** As in DOCKER_HOST. */
  host: z.string(),
  /**
   * kind drives an engine through one of these programs. seatrial uses it where the API is not enough: it has the user's
   * credentials and proxies for pulls and one-off containers, and reads and writes archives and folders on this machine.
   */
  client: z.enum(['docker', 'podman']),
  env: z.record(z.string(), z.string()),
});
export type EngineAddress = z.infer<typeof addressSchema>;

export interface Reachable {
  readonly address: EngineAddress;
  readonly signal?: AbortSignal;
}

/** The environment in which a client talks to this engine and no other. */
export function clientEnvironment({ host, client, env }: EngineAddress): Record<string, string | undefined> {
  return {
    DOCKER_CONTEXT: undefined,
    DOCKER_DEFAULT_PLATFORM: undefined,
    DOCKER_HOST: host,
    KIND_EXPERIMENTAL_PROVIDER: client,
    ...(client === 'podman' ? { CONTAINER_HOST: host } : {}),
    ...env,
  };
}

function optionsFor({ address, signal }: Reachable, options?: CommandOptions): CommandOptions {
  return { signal, limit: 'engineCommand', ...options, env: clientEnvironment(address) };
}

export function docker(engine: Reachable, args: string[], options?: CommandOptions): Promise<string> {
  return output(engine.address.client, args, optionsFor(engine, options));
}

export function tryDocker(engine: Reachable, args: string[], options?: CommandOptions): Promise<Finished> {
  return attempt(engine.address.client, args, optionsFor(engine, options));
}

export async function dockerLines(engine: Reachable, args: string[], options?: CommandOptions): Promise<string[]> {
  return (await docker(engine, args, options)).split('\n').filter((line) => line !== '');
}
