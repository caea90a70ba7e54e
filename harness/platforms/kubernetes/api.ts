import { setTimeout as sleep } from 'node:timers/promises';
import {
  CoreV1Api,
  createConfiguration,
  KubernetesObjectApi,
  PatchStrategy,
  ResponseContext,
  ServerConfiguration,
  wrapHttpLibrary,
  type Configuration,
  type KubernetesObject,
  type RequestContext,
} from '@kubernetes/client-node';
import { z } from 'zod';
import type { PodDefaults } from '../../sdk/deployment.ts';
import { limitMs } from '../../process/timeouts.ts';
import { ApiError, messageOf, requireServed, statusOf } from './client/errors.ts';
import { Transport } from './client/transport.ts';
import { isPod, OURS, policyAdvice, waitsForQuota, withPodDefaults } from './pod-defaults.ts';

export { messageOf, OURS, statusOf };

/** Marks the objects of one run. */
export const RUN_LABEL = 'seatrial.test/run';

interface Listing {
  apiVersion: string;
  kind: string;
  namespace?: string;
  /** A label selector. */
  labels?: string;
}

/** The library keeps what it has discovered to itself. */
class ObjectApi extends KubernetesObjectApi {
  /** Whether this release has the kind in that version. */
  serves(apiVersion: string, kind: string): Promise<boolean> {
    return this.resource(apiVersion, kind).then(Boolean, (error: unknown) => {
      if (statusOf(error) === 404) return false;
      throw error;
    });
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

export function titleOf({ kind, metadata: { namespace, name } = {} }: KubernetesObject): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

/** A cluster's API, as its administrator. */
export class Api {
  readonly transport: Transport;
  readonly objects: ObjectApi;
  readonly core: CoreV1Api;
  readonly #run: string | undefined;
  readonly #podDefaults: PodDefaults | undefined;

  /** Without `run`, what it makes is no run's: it stays. */
  constructor(kubeconfig: string, run?: string, podDefaults?: PodDefaults) {
    this.#run = run;
    this.#podDefaults = podDefaults;
    this.transport = Transport.of(kubeconfig);
    this.objects = this.client(ObjectApi);
    this.core = this.client(CoreV1Api);
  }

  client<T>(Client: new (configuration: Configuration) => T): T {
    return new Client(configurationOf(this.transport));
  }

  /** The labels of an object that seatrial makes. */
  get labels(): Record<string, string> {
    return { ...OURS, ...(this.#run !== undefined && { [RUN_LABEL]: this.#run }) };
  }

  /**
   * Creates the object, with our labels, or brings it to this state. For a run it only creates. It waits for
   * room in a quota, as a controller does.
   */
  async apply<T extends KubernetesObject>(object: T): Promise<T> {
    const labelled = this.#labelled(object);
    // A server-side apply would take over whatever has the name. And old releases lack it.
    if (this.#run !== undefined) return this.create(object);
    return this.#admitted(object, () =>
      this.objects.patch(labelled, undefined, undefined, 'seatrial', true, PatchStrategy.ServerSideApply),
    );
  }

  /** Creates the object, with our labels. One that this run has made already is left as it is. */
  create<T extends KubernetesObject>(object: T): Promise<T> {
    return this.#admitted(object, () =>
      this.objects.create(this.#labelled(object)).catch(async (error: unknown) => {
        if (statusOf(error) !== 409) throw error;
        const { namespace, name = '' } = object.metadata ?? {};
        const there = await this.objects.read<T>({ ...object, metadata: { namespace, name } });
        const labels = there.metadata?.labels ?? {};
        if (Object.entries(this.labels).every(([key, value]) => labels[key] === value)) return there;
        const maker = labels[RUN_LABEL];
        const whose = maker === undefined ? 'seatrial did not make it' : `it belongs to another run, ${maker}`;
        throw new Error(`${object.kind} ${name} is there already, and ${whose}.`);
      }),
    );
  }

  /** The objects of a kind. None where this release has no such kind. */
  async listIfServed<T extends KubernetesObject>(of: Listing): Promise<T[]> {
    const { apiVersion, kind, namespace, labels } = of;
    if (!(await this.objects.serves(apiVersion, kind))) return [];
    const unused = [undefined, undefined, undefined, undefined] as const;
    const { items } = await this.objects.list<T>(apiVersion, kind, namespace, ...unused, labels);
    return items.map((item) => ({ ...item, apiVersion, kind }));
  }

  /** Changes an object that is there. A list in `change` replaces the one in the object. */
  async merge<T extends KubernetesObject>(change: T): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.objects.patch(change, undefined, undefined, undefined, undefined, PatchStrategy.MergePatch);
      } catch (error) {
        // Before 1.23, a patch of a Service conflicts with a write beside it, although it names no version.
        if (statusOf(error) !== 409 || tries === 5) throw error;
      }
    }
  }

  /** Asks for the object's deletion. One that is already gone is fine. */
  async remove(object: KubernetesObject, gracePeriodSeconds?: number): Promise<void> {
    try {
      await this.objects.delete(object, undefined, undefined, gracePeriodSeconds, undefined, 'Background');
    } catch (error) {
      if (statusOf(error) !== 404) throw error;
    }
  }

  #labelled<T extends KubernetesObject>(object: T): T {
    const whole = isPod(object) ? withPodDefaults(object, this.#podDefaults) : object;
    return { ...whole, metadata: { ...whole.metadata, labels: { ...this.labels, ...whole.metadata?.labels } } };
  }

  async #admitted<T extends KubernetesObject>(object: T, write: () => Promise<T>): Promise<T> {
    const deadline = performance.now() + limitMs('wait');
    for (;;) {
      try {
        return await write();
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        if (!waitsForQuota(error.answer) || performance.now() > deadline) {
          throw error.about(`Could not create ${titleOf(object)}`, policyAdvice(error.answer));
        }
        await sleep(1000 + Math.random() * 1000);
      }
    }
  }
}
