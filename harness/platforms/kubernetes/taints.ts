import type { V1Node, V1NodeSpec, V1Taint } from '@kubernetes/client-node';
import { notYet, waitFor } from '../../process/waiting.ts';
import type { Api } from './api.ts';
import { statusOf } from './client/errors.ts';

/**
 * The patch names the version that was read, so that a taint which a controller has just set or removed stays so.
 * After a lost answer, `change` gets taints that it has already changed.
 */
export async function changeTaints(
  api: Api,
  name: string,
  change: (taints: V1Taint[]) => V1Taint[],
  more: V1NodeSpec = {},
): Promise<void> {
  const node = { apiVersion: 'v1', kind: 'Node', metadata: { name } };
  async function attempt(): Promise<unknown> {
    const found = await api.get<V1Node>(node);
    const metadata = { name, resourceVersion: found?.metadata?.resourceVersion };
    const spec = { ...more, taints: change(found?.spec?.taints ?? []) };
    return api.merge({ ...node, metadata, spec }).catch((error: unknown) => {
      if (statusOf(error) === 409) return notYet('others keep changing the Node');
      throw error;
    });
  }
  await waitFor(`the taints of ${name} to change`, attempt, { limit: 'request' });
}

/** Leaves the node with `taint` as its only one of that key, or with none. */
export function setTaint(
  api: Api,
  name: string,
  key: string,
  taint: Omit<V1Taint, 'key'> | undefined,
  more?: V1NodeSpec,
): Promise<void> {
  const own = taint ? [{ ...taint, key }] : [];
  return changeTaints(api, name, (taints) => [...taints.filter((one) => one.key !== key), ...own], more);
}
