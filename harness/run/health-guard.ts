import type { Cluster } from '../distributions/cluster.ts';
import type { HealthMonitor, HealthProbe } from '../process/health-monitor.ts';
import type { CheckResult } from '../report/results.ts';
import { apiProbe } from './api-health.ts';
import { nodeLossReader, involves } from './lost-nodes.ts';

/** Keeps a cluster that has died from being judged. An outage that the run itself causes does not count. */
export interface HealthGuard {
  /** The same cluster. Restarts, reboots, stops and upgrades must go through this one. */
  cluster: Cluster;
  /** While `work` runs, the API may be away. */
  excusing: <T>(work: () => Promise<T>) => Promise<T>;
  /** The result as it may stand, once the cluster has been seen to outlive it. Undefined if it has not. */
  confirm: (result: CheckResult) => Promise<CheckResult | undefined>;
}

export async function guardHealth(cluster: Cluster, monitor: HealthMonitor): Promise<HealthGuard> {
  const { connection, upgrade } = cluster;
  // Our own nodes are among the cluster's health probes. To the API, a node is dead for a while after it has been disturbed.
  const undisturbed = new Set(connection.capabilities.exclusive ? [] : connection.nodes.map(({ name }) => name));
  const [api, lossOf] = await Promise.all([apiProbe(connection), nodeLossReader(connection)]);
  let excuses = 0;
  const excused = (probe: HealthProbe): HealthProbe => ({
    ...probe,
    look: async () => (excuses > 0 ? undefined : probe.look()),
  });
  // A user's audit log comes from their control plane, and is away when that is.
  monitor.watch(
    ...(connection.capabilities.exclusive ? cluster.healthProbes : cluster.healthProbes.map(excused)),
    excused(api),
  );

  async function excusing<T>(work: () => Promise<T>): Promise<T> {
    excuses++;
    return work().finally(() => excuses--);
  }
  function disturb<T>(nodes: string[], work: () => Promise<T>): Promise<T> {
    for (const node of nodes) undisturbed.delete(node);
    return excusing(work);
  }

  /** A node that its owner takes away ends only the checks that had trouble with it. */
  async function lossOfNodes(result: CheckResult): Promise<string | undefined> {
    const involved = [...undisturbed].filter((node) => involves(result, node, connection));
    const losses = await Promise.all(involved.map((node) => lossOf(node).catch(() => undefined)));
    const lost = involved.flatMap((node, index) => (losses[index] ? `The node ${node} is ${losses[index]}.` : []));
    return lost.length === 0 ? undefined : `${lost.join(' ')} It was in service when the run began.`;
  }

  return {
    excusing,
    cluster: {
      ...cluster,
      restartAgent: (node) => disturb([node], () => cluster.restartAgent(node)),
      rebootNode: (node) => disturb([node], () => cluster.rebootNode(node)),
      prepareRejoin: (node) => disturb([node], () => cluster.prepareRejoin(node)),
      rejoinNode: (node) => disturb([node], () => cluster.rejoinNode(node)),
      rotateCertificates: () => disturb([], () => cluster.rotateCertificates()),
      stopNode: (node) => disturb([node], () => cluster.stopNode(node)),
      upgrade: upgrade && (() => disturb([...undisturbed], upgrade)),
    },
    async confirm(result) {
      const began = performance.now() - result.durationMs;
      if ((await monitor.trouble()) !== undefined) return undefined;
      // A wait that ran out, or saw a stale state, while the cluster was out of reach is not the cluster's failure.
      const lapse = result.findings && monitor.lapseWithin(performance.now() - began);
      const isTroubled = result.findings !== undefined || result.outcome === 'error';
      const outOfReach = lapse && `The cluster was out of reach for a part of this check. ${lapse}`;
      const doubt = outOfReach ?? (isTroubled ? await lossOfNodes(result) : undefined);
      if (doubt === undefined) return result;
      const message = `${doubt}\nWhat this check saw: ${result.message}`;
      return { ...result, outcome: 'error', findings: undefined, message };
    },
  };
}
