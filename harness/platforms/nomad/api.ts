import { z } from 'zod';
import type { NomadConnection } from '../../sdk/connection.ts';
import { NomadAgent } from './agent.ts';
import { describeAnswer, isDenial, isNotFound, type Answer, type Request } from './request.ts';
import { clientSchema, listOf, type Client } from './objects.ts';

/** An answer that says nothing of the cluster's health. */
export function unexpected(request: Request, answer: Answer): Error {
  const exchange = describeAnswer(request, answer);
  if (answer.fromProxy) return new Error(`A proxy in front of Nomad answered ${exchange}`);
  return new Error(
    isDenial(answer)
      ? `The token lacks a permission that this check needs: ${exchange}. docs/existing-clusters.md has a policy for NOMAD_TOKEN.`
      : `Nomad answered ${exchange}`,
  );
}

/** The content of a successful answer. */
export function parsed<T>(request: Request, answer: Answer, schema: z.ZodType<T>): T {
  if (answer.status !== 200) throw unexpected(request, answer);
  try {
    // A release that does not know a type of volume answers its list with nothing.
    return schema.parse(JSON.parse(answer.text || 'null'));
  } catch (cause) {
    throw new Error(`The answer to ${request.method} /v1/${request.path} is not in the form that Nomad gives it.`, {
      cause,
    });
  }
}

/** A cluster's HTTP API. Only `send` can act as someone other than the run's own token. */
export class Api extends NomadAgent {
  readonly run: string;
  readonly #clientIds: Map<string, string>;
  /** A client that has been wiped comes back with another id. */
  readonly #mayBeReplaced: boolean;

  constructor(connection: NomadConnection) {
    super(connection);
    this.run = connection.run;
    this.#clientIds = new Map(Object.entries(connection.clientIds ?? {}));
    this.#mayBeReplaced = connection.missingHooks?.includes('rejoinNode') === false;
  }

  /** Returns the text of a successful answer. */
  async require(request: Request): Promise<string> {
    const answer = await this.send(request);
    if (answer.status !== 200) throw unexpected(request, answer);
    return answer.text;
  }

  async read<T>(path: string, schema: z.ZodType<T>, query: Record<string, string> = {}): Promise<T> {
    const request: Request = { method: 'GET', path, query };
    return parsed(request, await this.send(request), schema);
  }

  /** Undefined when there is no such object. */
  async find<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const request: Request = { method: 'GET', path };
    const answer = await this.send(request);
    return isNotFound(answer) ? undefined : parsed(request, answer, schema);
  }

  /** Deletes the object at `path`, which need not exist. */
  async remove(path: string, query: Record<string, string> = {}): Promise<void> {
    const request: Request = { method: 'DELETE', path, query };
    const answer = await this.send(request);
    // Each kind of object has its own words for being gone already.
    if (answer.status !== 200 && (await this.exists(path).catch(() => true))) throw unexpected(request, answer);
  }

  async exists(path: string): Promise<boolean> {
    return (await this.dump(path)) !== undefined;
  }

  /** The whole object, as evidence. */
  dump(path: string): Promise<unknown> {
    return this.find(path, z.unknown());
  }

  /** Several clients may have one name. This is the one that was chosen for the run, or else one that is ready. */
  async findClient(name: string): Promise<Client | undefined> {
    const id = this.#clientIds.get(name);
    const chosen = id === undefined ? [] : await this.read('nodes', listOf(clientSchema), { prefix: id });
    if (chosen.length === 0 && id !== undefined && !this.#mayBeReplaced) return undefined;
    const clients = chosen.length > 0 ? chosen : await this.read('nodes', listOf(clientSchema));
    const named = clients.filter(({ Name }) => Name === name);
    return named.find(({ Status }) => Status === 'ready') ?? named[0];
  }

  async client(name: string): Promise<Client> {
    const client = await this.findClient(name);
    if (!client) throw new Error(`Nomad has no client named ${name}.`);
    return client;
  }

  /** `off` where the servers enforce no ACLs. */
  async rights(): Promise<'off' | 'management' | 'limited'> {
    const query = { prefix: '00000000' };
    const answer = await this.send({ method: 'GET', path: 'acl/policies', query });
    if (answer.text.includes('ACL support disabled')) return 'off';
    // Only a management token may list tokens.
    const request: Request = { method: 'GET', path: 'acl/tokens', query };
    const tokens = await this.send(request);
    if (tokens.status !== 200 && !isDenial(tokens)) throw unexpected(request, tokens);
    return tokens.status === 200 ? 'management' : 'limited';
  }
}
