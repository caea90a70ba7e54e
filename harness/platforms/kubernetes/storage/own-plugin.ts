import type { V1Pod } from '@kubernetes/client-node';
import { notYet } from '../../../process/waiting.ts';
import type { Scope } from '../../../sdk/scope.ts';
import { skip, unsupported } from '../../../sdk/verdict.ts';
import type { Api } from '../api.ts';
import { podsOfDriver } from '../diagnosis/driver-pods.ts';
import { isRegistered } from '../diagnosis/node-plugin.ts';
import { describePod, driverNames } from '../diagnosis/storage-state.ts';
import { titleOf } from '../objects.ts';
import type { StorageView } from './view.ts';

const ownerOf = ({ metadata }: V1Pod): string | undefined =>
  metadata?.ownerReferences?.find((one) => one.controller)?.uid;

/** Deletes the pod that registers a user's driver on the node, and waits until its controller has replaced it. */
export async function restartOwnPlugin(
  api: Api,
  view: StorageView,
  scope: Scope,
  driver: string,
  node: string,
): Promise<void> {
  const pods = (namespace?: string, fields?: string): Promise<V1Pod[]> =>
    api.list({ apiVersion: 'v1', kind: 'Pod', namespace, fields });
  const registering = (await pods(undefined, `spec.nodeName=${node}`)).filter(({ spec }) =>
    spec?.volumes?.some(({ hostPath }) => hostPath?.path.includes('/plugins_registry')),
  );
  const candidates = registering.flatMap((pod) => (pod.spec ? { title: titleOf(pod), spec: pod.spec } : []));
  const [found] = podsOfDriver(candidates, driver, driverNames(await view()));
  const old = registering.find((pod) => titleOf(pod) === found?.title);
  if (!old) unsupported(`no pod on ${node} was found to be the node plugin of ${driver}.`);
  if (ownerOf(old) === undefined) unsupported(`nothing would replace ${titleOf(old)}, so it was not deleted.`);
  const siblings = async (): Promise<V1Pod[]> =>
    (await pods(old.metadata?.namespace)).filter((pod) => ownerOf(pod) === ownerOf(old));
  const before = new Set((await siblings()).map(({ metadata }) => metadata?.uid));

  await api.remove(old);

  const look = async (): Promise<unknown> => {
    const all = await siblings();
    const next = all.find(({ metadata }) => !before.has(metadata?.uid));
    if (!next || all.some(({ metadata }) => metadata?.uid === old.metadata?.uid)) return notYet('it was not replaced');
    const { nodeName = node } = next.spec ?? {};
    if (nodeName !== node) skip(`the plugin of ${driver} came back on ${nodeName}, and not on ${node}.`);
    if (!next.status?.containerStatuses?.every(({ ready }) => ready)) return notYet(describePod(next));
    return isRegistered(await view('csiNodes'), driver, node) || notYet(`it is not in the CSINode of ${node}`);
  };
  await scope.waitFor(`${titleOf(old)} to be replaced`, look, { intervalMs: 500 });
}
