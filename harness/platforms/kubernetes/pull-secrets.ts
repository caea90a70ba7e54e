import type { V1LocalObjectReference, V1Secret } from '@kubernetes/client-node';
import type { Deployment } from '../../sdk/deployment.ts';
import { messageOf } from './api.ts';
import type { KubernetesCluster } from './cluster.ts';
import { pathOf } from './objects.ts';

const copyName = (index: number): string => `seatrial-pull-${index}`;

/** For a pod's `imagePullSecrets`, in a namespace that has the copies. */
export function pullSecrets({ imagePullSecrets }: Deployment): V1LocalObjectReference[] {
  return imagePullSecrets.map((_, index) => ({ name: copyName(index) }));
}

/** A pod can use only the Secrets of its own namespace. A name without one is of the kubeconfig's. */
export async function copyPullSecrets({ api, deployment }: KubernetesCluster, into: string): Promise<unknown> {
  const copies = deployment.imagePullSecrets.map(async (written, index) => {
    const [name = '', namespace = api.transport.namespace] = written.split('/').reverse();
    const path = pathOf('v1', ['namespaces', namespace, 'secrets', name]);
    const { type, data } = await api.read<V1Secret>(path).catch((cause: unknown) => {
      throw new Error(`Could not read ${namespace}/${name}, one of imagePullSecrets: ${messageOf(cause)}`, { cause });
    });
    const metadata = { namespace: into, name: copyName(index) };
    return api.apply({ apiVersion: 'v1', kind: 'Secret', metadata, type, data });
  });
  return Promise.all(copies);
}
