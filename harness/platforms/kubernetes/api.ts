import { isDeepStrictEqual } from 'node:util';
import type { KubernetesObject, V1APIResource, V1APIResourceList } from '@kubernetes/client-node';
import type { HttpMethod } from '../../process/http.ts';
import { limitMs } from '../../process/timeouts.ts';
import { notYet, waitFor, type NotYet } from '../../process/waiting.ts';
import type { PodDefaults } from '../../sdk/deployment.ts';
import { ApiError, messageOf, requireServed, statusOf, unlessGone } from './client/errors.ts';
import { jsonRequest, Transport, type Credentials } from './client/transport.ts';
import { pathOf, referenceTo, titleOf, type Manifest, type Query, type Reference, type Selector } from './objects.ts';
import { isPod, OURS, policyAdvice, RUN_LABEL, waitsForQuota, withPodDefaults } from './pod-defaults.ts';

export { messageOf, statusOf };

/** As kubectl's. */
const PAGE_SIZE = 500;

interface Options {
  /** Default: the kubeconfig's. */
  as?: Credentials;
}

interface ApplyOptions extends Options {
  dryRun?: boolean;
  /** Patches an object of that name whoever made it. Default: on a temporary cluster. */
  takeOver?: boolean;
  /** Called unless the object was there before this call. */
  onCreated?: () => void;
}

/**
 * A cluster's API. Objects travel as plain JSON: the library's own serializer drops the fields that it does not know,
 * and those that it has renamed, such as the `from` of a NetworkPolicy.
 */
export class Api {
  readonly transport: Transport;
  /** The labels of every object that it makes. */
  readonly labels: Record<string, string>;
  /** By API version. */
  readonly #resources = new Map<string, V1APIResource[]>();
  readonly #podDefaults: PodDefaults | undefined;
  readonly #isTemporary: boolean;

  constructor(kubeconfig: string, run?: string, podDefaults?: PodDefaults, isTemporary = false) {
    this.labels = { ...OURS, ...(run !== undefined && { [RUN_LABEL]: run }) };
    this.#podDefaults = podDefaults;
    this.#isTemporary = isTemporary;
    this.transport = Transport.of(kubeconfig);
  }

  /** The JSON at a path. Unlike `get`, it takes one request, and throws when nothing is there. */
  read<T>(path: string): Promise<T> {
    return this.#send('GET', path, undefined);
  }

  async podLog(pod: { namespace?: string; name?: string }, query: Query = {}, { as }: Options = {}): Promise<string> {
    const request = jsonRequest('GET', pathOf('v1', ['namespaces', pod.namespace, 'pods', pod.name, 'log'], query));
    return requireServed(request, await this.transport.send(request, as), as).text;
  }

  async serves(apiVersion: string, kind: string): Promise<boolean> {
    return (await this.#discover(apiVersion, kind)) !== undefined;
  }

  async resourceOf({ apiVersion, kind }: Selector): Promise<V1APIResource> {
    const resource = await this.#discover(apiVersion, kind);
    if (!resource) throw new Error(`The cluster serves no kind ${kind} in ${apiVersion}.`);
    return resource;
  }

  async get<T = KubernetesObject>(object: Manifest | Reference, { as }: Options = {}): Promise<T | undefined> {
    return this.#send<T>('GET', await this.#pathOf(referenceTo(object)), as).catch(unlessGone);
  }

  list<T = KubernetesObject>(selector: Selector, options?: Options): Promise<T[]> {
    return this.collect(selector, (object: T) => [object], options);
  }

  /** Lists the objects page by page, and keeps only what `pick` returns for each. */
  // oxlint-disable-next-line typescript/no-unnecessary-type-parameters -- `pick` says what kind it expects.
  async collect<T, Kept>(selector: Selector, pick: (object: T) => Kept[], { as }: Options = {}): Promise<Kept[]> {
    const { apiVersion, kind, labels: labelSelector, fields: fieldSelector } = selector;
    const kept: Kept[] = [];
    let next: string | undefined;
    do {
      const path = await this.#pathOf(selector, { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: next });
      const page = await this.#send<{ items: T[] | null; metadata?: { continue?: string } }>('GET', path, as);
      kept.push(...(page.items ?? []).flatMap((item) => pick({ ...item, apiVersion, kind })));
      next = page.metadata?.continue;
    } while (next);
    return kept;
  }

  /** None where this release has no such kind, or where its definition has been deleted since it was discovered. */
  async listIfServed<T = KubernetesObject>(selector: Selector): Promise<T[]> {
    if (!(await this.serves(selector.apiVersion, selector.kind))) return [];
    return (await this.list<T>(selector).catch(unlessGone)) ?? [];
  }

  /**
   * Creates the object with our labels, and waits for room in a quota as a controller does. One that this run has made
   * already is patched. A server-side apply would always take over somebody else's object, and old releases lack it.
   */
  async apply<T extends Manifest>(
    object: T,
    { as, dryRun, takeOver = this.#isTemporary, onCreated }: ApplyOptions = {},
  ): Promise<T & KubernetesObject> {
    const whole = isPod(object) ? withPodDefaults(object, this.#podDefaults) : object;
    const labels = { ...this.labels, ...whole.metadata?.labels };
    const labelled = { ...whole, metadata: { ...whole.metadata, labels } };
    const collection = { ...referenceTo(object), name: undefined };
    const path = await this.#pathOf(collection, { dryRun: dryRun ? 'All' : undefined });
    const create = async (waitedMs: number): Promise<(T & KubernetesObject) | NotYet> => {
      const request = jsonRequest('POST', path, labelled);
      const response = await this.transport.send(request, as);
      if (response.status === 409 && !dryRun) {
        const updated = await this.#update(labelled, as, takeOver);
        if (response.wasResent) onCreated?.();
        return updated;
      }
      try {
        const { text } = requireServed(request, response, as);
        onCreated?.();
        return JSON.parse(text);
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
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
    const query = { gracePeriodSeconds: options.gracePeriodSeconds, propagationPolicy: 'Background' };
    await this.#send('DELETE', await this.#pathOf(referenceTo(object), query), options.as).catch(unlessGone);
  }

  async #update<T extends Manifest>(
    object: T,
    as: Credentials | undefined,
    takeOver: boolean,
  ): Promise<T & KubernetesObject> {
    const there = await this.get(object);
    if (!there) throw new Error(`${titleOf(object)} was there already, and has been deleted since.`);
    // Only this label tells: a manifest may set `managed-by` itself, as a chart's does.
    const maker = there.metadata?.labels?.[RUN_LABEL];
    if (!takeOver && (maker === undefined || maker !== this.labels[RUN_LABEL])) {
      const whose = maker === undefined ? 'seatrial did not make it' : `it belongs to another run, ${maker}`;
      throw new Error(`${object.kind} ${object.metadata?.name} is there already, and ${whose}.`);
    }
    // A pod's spec cannot be changed, and admission has added to it.
    const change = isPod(object) ? { ...object, spec: undefined } : object;
    // An empty map changes nothing, but as a StorageClass's parameters it is refused as a change.
    const empty = Object.entries(change).filter(([, value]) => isDeepStrictEqual(value, {}));
    return this.merge({ ...change, ...Object.fromEntries(empty.map(([field]) => [field, undefined])) }, { as });
  }

  /** A kind that is not known yet is asked for again: its definition may have been applied since. */
  async #discover(apiVersion: string, kind: string): Promise<V1APIResource | undefined> {
    const known = (): V1APIResource | undefined => this.#resources.get(apiVersion)?.find((one) => one.kind === kind);
    if (known()) return known();
    const list = await this.read<V1APIResourceList>(pathOf(apiVersion)).catch(unlessGone);
    if (list) this.#resources.set(apiVersion, list.resources);
    return known();
  }

  async #pathOf(where: Selector & { name?: string | undefined }, query?: Query): Promise<string> {
    const { apiVersion, namespace, name } = where;
    const { namespaced, name: plural } = await this.resourceOf(where);
    return pathOf(apiVersion, [...(namespaced && namespace ? ['namespaces', namespace] : []), plural, name], query);
  }

  async #send<T>(method: HttpMethod, path: string, as: Credentials | undefined, content?: object): Promise<T> {
    const request = jsonRequest(method, path, content);
    return JSON.parse(requireServed(request, await this.transport.send(request, as), as).text);
  }
}
