import {
  ApiException,
  CoreV1Api,
  KubernetesObjectApi,
  PatchStrategy,
  type KubernetesObject,
} from '@kubernetes/client-node';
import { z } from 'zod';
import { ReusingKubeConfig } from './kube-config.ts';

/** Marks every object that seatrial made. */
export const OURS = { 'app.kubernetes.io/managed-by': 'seatrial' };

/** On a borrowed cluster, marks the objects of one run. */
export const RUN_LABEL = 'seatrial.test/run';

export function statusOf(error: unknown): number | undefined {
  return error instanceof ApiException ? error.code : undefined;
}

/** The API server's own words for a request that failed. */
export function messageOf(error: unknown): string {
  if (!(error instanceof ApiException)) return String(error);
  try {
    const body: unknown = typeof error.body === 'string' ? JSON.parse(error.body) : error.body;
    return z.object({ message: z.string() }).parse(body).message;
  } catch {
    return `HTTP ${error.code}`;
  }
}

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

/** A cluster's API, as its administrator. */
export class Api {
  readonly config = new ReusingKubeConfig();
  readonly objects: ObjectApi;
  readonly core: CoreV1Api;
  readonly #run: string | undefined;

  /** `run` is given on a borrowed cluster. */
  constructor(kubeconfig: string, run?: string) {
    this.#run = run;
    this.config.loadFromFile(kubeconfig);
    this.objects = this.config.makeApiClient(ObjectApi);
    this.core = this.config.makeApiClient(CoreV1Api);
  }

  /** The labels of an object that seatrial makes. */
  get labels(): Record<string, string> {
    return { ...OURS, ...(this.#run !== undefined && { [RUN_LABEL]: this.#run }) };
  }

  /** Creates the object, or brings it to this state. On a borrowed cluster, only if this run made it. */
  async apply<T extends KubernetesObject>(object: T): Promise<T> {
    const labelled = {
      ...object,
      metadata: { ...object.metadata, labels: { ...this.labels, ...object.metadata?.labels } },
    };
    if (this.#run === undefined) {
      return this.objects.patch(labelled, undefined, undefined, 'seatrial', true, PatchStrategy.ServerSideApply);
    }
    // Not a server-side apply: that would take over whatever has the name, and old releases lack it.
    return this.objects.create(labelled).catch(async (error: unknown) => {
      if (statusOf(error) !== 409) throw error;
      const { namespace, name = '' } = object.metadata ?? {};
      const there = await this.objects.read({ ...object, metadata: { namespace, name } });
      const maker = there.metadata?.labels?.[RUN_LABEL];
      if (maker === this.#run) return this.merge(labelled);
      const whose = maker === undefined ? 'seatrial did not make it' : `it belongs to another run, ${maker}`;
      throw new Error(`${object.kind} ${name} is there already, and ${whose}.`);
    });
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
}
