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

/** A cluster's API, as its administrator. */
export class Api {
  readonly config = new ReusingKubeConfig();
  readonly objects: KubernetesObjectApi;
  readonly core: CoreV1Api;

  constructor(kubeconfig: string) {
    this.config.loadFromFile(kubeconfig);
    this.objects = KubernetesObjectApi.makeApiClient(this.config);
    this.core = this.config.makeApiClient(CoreV1Api);
  }

  /** Creates the object, or brings it to this state. */
  apply<T extends KubernetesObject>(object: T): Promise<T> {
    const labelled = { ...object, metadata: { ...object.metadata, labels: { ...OURS, ...object.metadata?.labels } } };
    return this.objects.patch(labelled, undefined, undefined, 'seatrial', true, PatchStrategy.ServerSideApply);
  }

  /** Changes an object that is there. A list in `change` replaces the one in the object. */
  merge<T extends KubernetesObject>(change: T): Promise<T> {
    return this.objects.patch(change, undefined, undefined, undefined, undefined, PatchStrategy.MergePatch);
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
