import type { V1Pod } from '@kubernetes/client-node';
import { notYet } from '../../process/waiting.ts';
import type { Scope } from '../../sdk/scope.ts';
import { fail, skip } from '../../sdk/verdict.ts';
import { isServed, type Reply } from './access/answer.ts';
import { permissionTo } from './access/bindings.ts';
import { RawClient } from './access/raw-client.ts';
import type { Api } from './api.ts';
import { DRIVER_NAMESPACE, type KubernetesCluster } from './cluster.ts';
import { setTaint } from './taints.ts';

/** Beside the cordon. Its value is the run's name, by which the next run finds what a killed one left. */
export const DRAINED = 'seatrial.test/drained';

/** What `kubectl drain --ignore-daemonsets` evicts, and the checks' own pods. Our drivers stand for DaemonSets. */
export function isEvicted({ metadata, status }: V1Pod, ownNamespace: string): boolean {
  if (metadata?.deletionTimestamp || status?.phase === 'Succeeded' || status?.phase === 'Failed') return false;
  if (metadata?.namespace === ownNamespace) return true;
  const owner = metadata?.ownerReferences?.find(({ controller }) => controller)?.kind;
  return metadata?.namespace !== DRIVER_NAMESPACE && owner !== undefined && owner !== 'DaemonSet' && owner !== 'Node';
}

/** A budget or a policy may keep a pod on purpose. A webhook that cannot be reached keeps every pod. */
export function requireEvicted({ request, status, message }: Reply, node: string): void {
  if (status < 300 || status === 404) return;
  const webhook = /failed calling webhook "([^"]+)"/.exec(message)?.[1];
  if (webhook !== undefined && !/deadline exceeded|timeout/i.test(message.replace(/\?timeout=\w+/, ''))) {
    fail({
      key: `eviction: the webhook ${webhook} cannot be called`,
      summary: `${node} cannot be drained: every eviction goes through the webhook ${webhook}, which cannot be called.`,
      facts: { request, answer: message },
      fix: `Run the server of the webhook ${webhook}, or give it failurePolicy Ignore, or take pods/eviction out of its rules.`,
    });
  }
  if (status < 500) skip(`seatrial's pod may not be evicted from ${node}: ${message}`);
  throw new Error(`Could not ${request}: ${status} ${message}`);
}

function setDrained(api: Api, name: string, run: string | undefined): Promise<void> {
  const taint = run === undefined ? undefined : { value: run, effect: 'NoSchedule' };
  return setTaint(api, name, DRAINED, taint, { unschedulable: run !== undefined });
}

/** Returns a sentence for each pod of somebody else's that stays. */
export async function drain({ api, namespace }: KubernetesCluster, scope: Scope, node: string): Promise<string[]> {
  const client = new RawClient(api, 'administrator');
  const evict = ({ metadata: { name, namespace: where } = {} }: V1Pod): Promise<Reply> => {
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace: where } };
    return client.call({ ...permissionTo('create', 'pods/eviction'), namespace: where, name, body });
  };
  const podsThere = (where?: string): Promise<V1Pod[]> =>
    api.list<V1Pod>({ apiVersion: 'v1', kind: 'Pod', namespace: where, fields: `spec.nodeName=${node}` });

  scope.defer(() => setDrained(api, node, undefined));
  await setDrained(api, node, namespace);
  const pods = (await podsThere()).filter((pod) => isEvicted(pod, namespace));
  const ours = pods.filter(({ metadata }) => metadata?.namespace === namespace);
  // Ours first: the server of a webhook may be among the others.
  for (const reply of await Promise.all(ours.map(evict))) requireEvicted(reply, node);
  const theirs = await Promise.all(pods.filter((pod) => !ours.includes(pod)).map(evict));
  const look = async (): Promise<unknown> => {
    const names = (await podsThere(namespace)).map(({ metadata }) => metadata?.name);
    const left = ours.map(({ metadata }) => metadata?.name).filter((name) => names.includes(name));
    return left.length === 0 || notYet(`${left.join(', ')} is still there`);
  };
  await scope.waitFor(`the evicted pods to leave ${node}`, look, { intervalMs: 250 });
  return theirs
    .filter((reply) => !isServed(reply) && reply.status !== 404)
    .map(({ request, message }) => `A drain of ${node} would wait, since it could not ${request}: ${message}`);
}
