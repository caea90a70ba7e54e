import type { NomadConnection } from '../../sdk/connection.ts';
import type { Scope } from '../../sdk/scope.ts';
import { skip } from '../../sdk/verdict.ts';
import { z } from 'zod';
import { parsed, unexpected, type Api } from './api.ts';
import type { NomadCluster } from './cluster.ts';
import { Job } from './job.ts';
import { listOf, metaOf } from './objects.ts';
import { isNotFound, type Answer, type Request } from './request.ts';
import { mistakenIdentity, WHO_AM_I } from './who-am-i.ts';

/** An object of Nomad's API, as JSON. */
export type NomadObject = Record<string, unknown>;

/**
 * Whom a request is sent as. A token's `AccessorID` lets seatrial see that no proxy replaces it. A task's or a client's
 * credential has none: for those, it sees that no proxy adds a token.
 */
export type NomadIdentity = 'anonymous' | { SecretID: string; AccessorID?: string };

const objectSchema = z.looseObject({});

/**
 * Nomad's HTTP API. Paths are below /v1, and requests are for `namespace`. A request that fails in transit is sent
 * again. One that is refused throws, except from `send`, which returns the refusal.
 */
export class Nomad {
  /** Where the checks' jobs and volumes are. */
  readonly namespace: string;
  /** What `apply` puts in the `Meta` of every job. */
  readonly meta: Record<string, string>;
  /** What another client needs in order to act as the run does. What that makes is not removed. */
  readonly config: Pick<NomadConnection, 'address' | 'token' | 'region' | 'tls'>;
  readonly #cluster: NomadCluster;
  readonly #api: Api;
  readonly #scope: Scope;
  readonly #as: NomadIdentity | undefined;
  #made = new Set<string>();
  #proof: Promise<void> | undefined;

  constructor(cluster: NomadCluster, scope: Scope, as?: NomadIdentity) {
    const { address, token, region, tls } = cluster.connection;
    this.namespace = cluster.api.namespace;
    this.config = { address, token, region, tls };
    this.meta = metaOf(cluster.api.run);
    this.#cluster = cluster;
    this.#api = cluster.api;
    this.#scope = scope;
    this.#as = as;
  }

  /** The same API for another token, or for none. Where a proxy changes the token, the first request skips the check. */
  as(who: NomadIdentity): Nomad {
    const other = new Nomad(this.#cluster, this.#scope, who);
    other.#made = this.#made;
    return other;
  }

  /** Submits a job, written as in the JSON API. It is stopped and purged when the check ends. */
  async apply(job: { ID: string; Meta?: Record<string, string> } & NomadObject): Promise<void> {
    await this.#claim(`job/${job.ID}`);
    new Job(this.#api, job.ID).keepEvidence(this.#scope);
    await this.write('jobs', { Job: { ...job, Meta: { ...job.Meta, ...this.meta } } });
  }

  /** Writes any other object at its own path, such as `acl/policy/NAME`. It is deleted when the check ends. */
  async put(path: string, body: object): Promise<void> {
    await this.#claim(path);
    await this.write(path, body);
  }

  /** A PUT that nothing undoes, such as `acl/token`. Returns Nomad's answer. */
  write(path: string, body?: unknown): Promise<unknown> {
    return this.#read({ method: 'PUT', path, body }, z.unknown());
  }

  /** Undefined when there is no such object. */
  async get(path: string): Promise<NomadObject | undefined> {
    const request: Request = { method: 'GET', path };
    const answer = await this.send(request);
    return isNotFound(answer) ? undefined : parsed(request, answer, objectSchema);
  }

  list(path: string, query: Record<string, string> = {}): Promise<NomadObject[]> {
    return this.#read({ method: 'GET', path, query }, listOf(objectSchema));
  }

  /** An object that is already gone is fine. A job is stopped, and purged only with `purge`. */
  async delete(path: string, { purge = false } = {}): Promise<void> {
    const request: Request = { method: 'DELETE', path, query: purge ? { purge: 'true' } : {} };
    const answer = await this.send(request);
    if (answer.status !== 200 && (await this.#api.exists(path))) throw unexpected(request, answer);
  }

  async send(request: Request): Promise<Answer> {
    const as = this.#as;
    if (as === undefined) return this.#api.send(request);
    const [secret, accessor] = as === 'anonymous' ? [''] : [as.SecretID, as.AccessorID];
    await (this.#proof ??= this.#api.send(WHO_AM_I, accessor === undefined ? '' : secret).then((answer) => {
      const mistake = mistakenIdentity(answer, accessor);
      if (mistake !== undefined) skip(mistake);
    }));
    return this.#api.send(request, secret);
  }

  /** What the run's own token may do. `off` where the servers enforce no ACLs. */
  rights(): Promise<'off' | 'management' | 'limited'> {
    return this.#api.rights();
  }

  /** The client of that name. */
  client(name: string): ReturnType<Api['client']> {
    return this.#api.client(name);
  }

  /** Nomad's writes replace whatever has the name. */
  async #claim(path: string): Promise<void> {
    if (this.#made.has(path)) return;
    if (await this.#api.exists(path)) throw new Error(`Nomad has ${path} already, and this check did not make it.`);
    this.#made.add(path);
    const job = /^job\/(.+)/.exec(path)?.[1];
    this.#scope.defer(() => (job === undefined ? this.#api.remove(path) : new Job(this.#api, job).remove()));
  }

  async #read<T>(request: Request, schema: z.ZodType<T>): Promise<T> {
    return parsed(request, await this.send(request), schema);
  }
}
