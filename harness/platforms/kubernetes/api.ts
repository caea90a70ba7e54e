import {
  CoreV1Api,
  createConfiguration,
  KubernetesObjectApi,
  ResponseContext,
  ServerConfiguration,
  wrapHttpLibrary,
  type Configuration,
  type KubernetesObject,
  type RequestContext,
  type V1APIResource,
} from '@kubernetes/client-node';
import { z } from 'zod';
import type { HttpMethod } from '../../process/http.ts';
import { limitMs } from '../../process/timeouts.ts';
import { notYet, waitFor } from '../../process/waiting.ts';
import type { PodDefaults } from '../../sdk/deployment.ts';
import { ApiError, messageOf, requireServed, statusOf, unlessGone } from './client/errors.ts';
import { jsonRequest, Transport, type Credentials } from './client/transport.ts';
import { referenceTo, titleOf, type Manifest, type Reference, type Selector } from './objects.ts';
import { isPod, OURS, policyAdvice, RUN_LABEL, waitsForQuota, withPodDefaults } from './pod-defaults.ts';

export { messageOf, OURS, RUN_LABEL, statusOf };

/** The library keeps what it has discovered to itself. */
class Discovery extends KubernetesObjectApi {
  find(apiVersion: string, kind: string): Promise<V1APIResource | undefined> {
    return this.resource(apiVersion, kind).catch(unlessGone);
  }
}

const methodSchema = z.enum(['GET', 'POST', 'PUT', 'PATCH', 'DELETE']);

/** Has the library's typed clients send through the transport, and throw its errors. */
function configurationOf(transport: Transport): Configuration {
  async function send(context: RequestContext): Promise<ResponseContext> {
    const body = context.getBody();
    const request = {
      method: methodSchema.parse(context.getHttpMethod()),
      path: context.getUrl().slice(new URL(transport.server).href.replace(/\/$/, '').length),
      headers: context.getHeaders(),
      body: typeof body === 'string' && body !== '' ? body : undefined,
    };
    const { status, headers, text } = requireServed(request, await transport.send(request));
    const content = { text: () => Promise.resolve(text), binary: () => Promise.resolve(Buffer.from(text)) };
    return new ResponseContext(status, { 'content-type': headers['content-type'] ?? '' }, content);
  }
  return createConfiguration({
    baseServer: new ServerConfiguration(transport.server, {}),
    httpApi: wrapHttpLibrary({ send }),
  });
}

interface Options {
  /** Default: the kubeconfig's. */
  as?: Credentials;
  dryRun?: boolean;
}

/**
 * A cluster's API. Objects travel as plain JSON: the library's own serializer drops the fields that it does not know,
 * and those that it has renamed, such as the `from` of a NetworkPolicy.
 */
export class Api {
  readonly transport: Transport;
  readonly core: CoreV1Api;
  /** The labels of every object that it makes. */
  readonly labels: Record<string, string>;
  readonly #discovery: Discovery;
  readonly #podDefaults: PodDefaults | undefined;

  constructor(kubeconfig: string, run?: string, podDefaults?: PodDefaults) {
    this.labels = { ...OURS, ...(run !== undefined && { [RUN_LABEL]: run }) };
    this.#podDefaults = podDefaults;
    this.transport = Transport.of(kubeconfig);
    this.#discovery = this.client(Discovery);
    this.core = this.client(CoreV1Api);
  }

  client<T>(Client: new (configuration: Configuration) => T): T {
    return new Client(configurationOf(this.transport));
  }

  async serves(apiVersion: string, kind: string): Promise<boolean> {
    return (await this.#discovery.find(apiVersion, kind)) !== undefined;
  }

  async resourceOf({ apiVersion, kind }: Selector): Promise<V1APIResource> {
    const resource = await this.#discovery.find(apiVersion, kind);
    if (!resource) throw new Error(`The cluster serves no kind ${kind} in ${apiVersion}.`);
    return resource;
  }

  async get<T = KubernetesObject>(object: Manifest | Reference, { as }: Options = {}): Promise<T | undefined> {
    return this.#send<T>('GET', await this.#pathOf(referenceTo(object)), as).catch(unlessGone);
  }

  async list<T = KubernetesObject>(selector: Selector, { as }: Options = {}): Promise<T[]> {
    const { apiVersion, kind, labels: labelSelector, fields: fieldSelector } = selector;
    const path = await this.#pathOf(selector, { labelSelector, fieldSelector });
    const { items } = await this.#send<{ items: T[] | null }>('GET', path, as);
    return (items ?? []).map((item) => ({ ...item, apiVersion, kind }));
  }

  /** None where this release has no such kind. */
  async listIfServed<T = KubernetesObject>(selector: Selector): Promise<T[]> {
    return (await this.serves(selector.apiVersion, selector.kind)) ? this.list(selector) : [];
  }

  /**
   * Creates the object with our labels, and waits for room in a quota as a controller does. One that this run has made
   * already is patched. A server-side apply would take over somebody else's object, and old releases lack it.
   */
  async apply<T extends Manifest>(object: T, { as, dryRun }: Options = {}): Promise<T & KubernetesObject> {
    const whole = isPod(object) ? withPodDefaults(object, this.#podDefaults) : object;
    const labelled = {
      ...whole,
      metadata: { ...whole.metadata, labels: { ...this.labels, ...whole.metadata?.labels } },
    };
    const path = await this.#pathOf(
      { ...referenceTo(object), name: undefined },
      { dryRun: dryRun ? 'All' : undefined },
    );
    const create = async (waitedMs: number): Promise<(T & KubernetesObject) | ReturnType<typeof notYet>> => {
      try {
        return await this.#send<T & KubernetesObject>('POST', path, as, labelled);
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        if (error.status === 409 && !dryRun) return this.#update(labelled, as);
        if (waitsForQuota(error.answer) && waitedMs < limitMs('wait')) return notYet(error.answer);
        throw error.about(`Could not create ${titleOf(object)}`, policyAdvice(error.answer));
      }
    };
    // Waits that began together should not ask together again.
    const options = { limit: 'wait', intervalMs: 1000 + Math.random() * 1000 } as const;
    return waitFor(`the creation of ${titleOf(object)}`, create, options);
  }

  /** Changes an object that is there. A list in `change` replaces the one in the object. */
  async merge<T extends Manifest>(change: T, { as }: Options = {}): Promise<T & KubernetesObject> {
    const path = await this.#pathOf(referenceTo(change));
    for (let tries = 1; ; tries++) {
      try {
        return await this.#send('PATCH', path, as, change);
      } catch (error) {
        // Before 1.23, a patch of a Service conflicts with a write beside it, although it names no version.
        if (statusOf(error) !== 409 || tries === 5) throw error;
      }
    }
  }

  /** Asks for the object's deletion. One that is already gone is fine. */
  async remove(object: Manifest | Reference, options: Options & { gracePeriodSeconds?: number } = {}): Promise<void> {
    const query = { gracePeriodSeconds: options.gracePeriodSeconds?.toString(), propagationPolicy: 'Background' };
    await this.#send('DELETE', await this.#pathOf(referenceTo(object), query), options.as).catch(unlessGone);
  }

  async #update<T extends Manifest>(object: T, as: Credentials | undefined): Promise<T & KubernetesObject> {
    const there = await this.get(object);
    if (!there) throw new Error(`${titleOf(object)} was there already, and has been deleted since.`);
    // Only this label tells: a manifest may set `managed-by` itself, as a chart's does.
    const maker = there.metadata?.labels?.[RUN_LABEL];
    if (maker === undefined || maker !== this.labels[RUN_LABEL]) {
      const whose = maker === undefined ? 'seatrial did not make it' : `it belongs to another run, ${maker}`;
      throw new Error(`${object.kind} ${object.metadata?.name} is there already, and ${whose}.`);
    }
    // A pod's spec cannot be changed, and admission has added to it.
    return this.merge(isPod(object) ? { ...object, spec: undefined } : object, { as });
  }

  async #pathOf(
    where: Selector & { name?: string | undefined },
    query: Record<string, string | undefined> = {},
  ): Promise<string> {
    const { apiVersion, namespace, name } = where;
    const resource = await this.resourceOf(where);
    const parts = [...(resource.namespaced && namespace ? ['namespaces', namespace] : []), resource.name, name ?? []];
    const search = new URLSearchParams();
    for (const [key, value] of Object.entries(query)) if (value !== undefined) search.set(key, value);
    const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
    return `${root}/${parts.flat().map(encodeURIComponent).join('/')}${search.size > 0 ? `?${search.toString()}` : ''}`;
  }

  async #send<T>(method: HttpMethod, path: string, as: Credentials | undefined, content?: object): Promise<T> {
    const request = jsonRequest(method, path, content);
    return JSON.parse(requireServed(request, await this.transport.send(request, as)).text);
  }
}
