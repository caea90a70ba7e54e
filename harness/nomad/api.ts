import pLimit from 'p-limit';
import { z } from 'zod';
import type { NomadConnection } from '../checks/connection.ts';
import { clientSchema, listOf, type Client } from '../diagnosis/nomad-objects.ts';

/** Where the checks' jobs and volumes are. */
export const NAMESPACE = 'default';

export interface Request {
  method: 'GET' | 'PUT' | 'DELETE';
  /** Below /v1. */
  path: string;
  query?: Record<string, string>;
  body?: unknown;
}

export interface Answer {
  status: number;
  text: string;
}

const ANSWER_WITHIN_MS = 150_000;

function addressOf({ path, query }: Request): string {
  const search = new URLSearchParams(query).toString();
  return `/v1/${path}${search === '' ? '' : `?${search}`}`;
}

export function describeAnswer(request: Request, { status, text }: Answer): string {
  return `${request.method} ${addressOf(request)}: ${status} ${text.slice(0, 500)}`.trim();
}

/** A cluster's HTTP API. Only `send` can act as someone other than its administrator. */
export class Api {
  readonly #connection: NomadConnection;
  // An agent takes 100 connections from one address, and every worker process has an Api.
  readonly #limit = pLimit(12);

  constructor(connection: NomadConnection) {
    this.#connection = connection;
  }

  /** Returns any answer. An empty token is an anonymous request. */
  send(request: Request, token = this.#connection.token): Promise<Answer> {
    const { method, body } = request;
    const url = new URL(addressOf(request), this.#connection.address);
    return this.#limit(async () => {
      try {
        const response = await fetch(url, {
          method,
          headers: token === '' ? {} : { 'X-Nomad-Token': token },
          ...(body !== undefined && { body: JSON.stringify(body) }),
          redirect: 'manual',
          signal: AbortSignal.timeout(ANSWER_WITHIN_MS),
        });
        return { status: response.status, text: await response.text() };
      } catch (error) {
        const cause = error instanceof Error ? (error.cause ?? error) : error;
        throw new Error(`Nomad did not answer ${method} ${url.href}: ${String(cause)}`, { cause: error });
      }
    });
  }

  /** Returns the text of a successful answer. */
  async require(request: Request): Promise<string> {
    const answer = await this.send(request);
    if (answer.status !== 200) throw new Error(`Nomad answered ${describeAnswer(request, answer)}`);
    return answer.text;
  }

  async read<T>(path: string, schema: z.ZodType<T>, query: Record<string, string> = {}): Promise<T> {
    return schema.parse(JSON.parse(await this.require({ method: 'GET', path, query })));
  }

  /** Undefined when there is no such object. */
  async find<T>(path: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const request: Request = { method: 'GET', path };
    const answer = await this.send(request);
    if (answer.status === 404) return undefined;
    if (answer.status !== 200) throw new Error(`Nomad answered ${describeAnswer(request, answer)}`);
    return schema.parse(JSON.parse(answer.text));
  }

  /** The whole object, as evidence. */
  dump(path: string): Promise<unknown> {
    return this.find(path, z.unknown());
  }

  clients(): Promise<Client[]> {
    return this.read('nodes', listOf(clientSchema));
  }

  async client(name: string): Promise<Client> {
    const named = (await this.clients()).filter(({ Name }) => Name === name);
    const client = named.find(({ Status }) => Status === 'ready') ?? named[0];
    if (!client) throw new Error(`Nomad has no client named ${name}.`);
    return client;
  }
}
