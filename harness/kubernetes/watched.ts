import { makeInformer, type KubernetesObject } from '@kubernetes/client-node';
import { messageOf, type Api } from './api.ts';

/** Objects of one kind, kept current by a watch, so that waits cost the API server nothing. */
export interface Watched<T> {
  /** Throws while the watch is broken: a stale view must never become a verdict. */
  list(): readonly T[];
  get(name: string | undefined): T | undefined;
  /** For a state that may not last until the next look. Returns the way to stop. */
  onUpdate(listener: (object: T) => void): () => void;
}

export interface Kind {
  apiVersion: string;
  kind: string;
  plural: string;
  namespace?: string;
}

export async function watch<T extends KubernetesObject>(api: Api, of: Kind): Promise<Watched<T>> {
  const root = of.apiVersion === 'v1' ? '/api/v1' : `/apis/${of.apiVersion}`;
  const path = `${root}${of.namespace === undefined ? '' : `/namespaces/${of.namespace}`}/${of.plural}`;
  const informer = makeInformer<T>(api.config, path, () => api.objects.list<T>(of.apiVersion, of.kind, of.namespace));
  let broken: string | undefined;
  informer.on('error', (error: unknown) => {
    broken = messageOf(error);
    setTimeout(() => void informer.start(), 1000).unref();
  });
  informer.on('connect', () => (broken = undefined));
  await informer.start();

  const list = (): readonly T[] => {
    if (broken !== undefined) throw new Error(`The API server could not be watched for ${of.plural}: ${broken}`);
    return informer.list();
  };
  return {
    list,
    get: (name) => list().find(({ metadata }) => name !== undefined && metadata?.name === name),
    onUpdate(listener) {
      informer.on('update', listener);
      return () => informer.off('update', listener);
    },
  };
}
