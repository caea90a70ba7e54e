import type { V1DaemonSet } from '@kubernetes/client-node';
import { limitMs } from '../../process/timeouts.ts';
import { notYet, waitFor } from '../../process/waiting.ts';
import type { KubernetesCluster } from './cluster.ts';

const KUBE_PROXY = { apiVersion: 'apps/v1', kind: 'DaemonSet', namespace: 'kube-system', name: 'kube-proxy' };

/**
 * Gives a new cluster's kube-proxy, if it has one, a head start. A pod that calls the API before kube-proxy has written
 * its rules on that node waits 30 s for the connection to time out. One that does not start is for the checks to report.
 */
export async function awaitServiceProxy({ api, connection }: KubernetesCluster): Promise<void> {
  const look = async (waitedMs: number): Promise<unknown> => {
    const proxy = await api.get<V1DaemonSet>(KUBE_PROXY);
    const ready = proxy?.status?.numberReady ?? 0;
    const isDone = !proxy || ready >= connection.nodes.length || waitedMs >= limitMs('serviceProxy');
    return isDone || notYet(`it is ready on ${ready} of ${connection.nodes.length} nodes`);
  };
  await waitFor('kube-proxy to run', look, { limit: 'serviceProxy', intervalMs: 100 });
}
