import type { Installer, Leftover, ClusterContext } from '../../sdk/cluster-context.ts';
import type { Need } from '../../sdk/check.ts';
import type { NomadConnection } from '../../sdk/connection.ts';
import { driverName, stateDirectory } from '../../sdk/deployment.ts';
import { pluginPath, pluginSchema } from './objects.ts';
import { Job } from './job.ts';
import { RunLease } from './lease.ts';
import { pluginJob, pluginJobId } from './plugin-job.ts';
import { removeAbandonedRuns, removeRun } from './removal.ts';
import { openCluster, type NomadCluster } from './cluster.ts';

/** Plugins belong to no namespace, so two runs would serve each other's volumes. */
async function requireFreeNames({ api, deployment }: NomadCluster): Promise<void> {
  for (const name of deployment.drivers.map(driverName)) {
    const plugin = await api.find(pluginPath(name), pluginSchema);
    if (Object.values(plugin?.Nodes ?? {}).some(({ Healthy }) => Healthy)) {
      throw new Error(`The plugin ${name} runs there already. Let the other run of seatrial end, or stop its jobs.`);
    }
  }
}

function planned({ api, prefix, connection, deployment }: NomadCluster, needs: Set<Need>): string[] {
  const { drivers } = deployment;
  const lines = [`jobs in the namespace ${api.namespace}. Every name begins with ${prefix}`];
  if (needs.has('probe')) lines.push('up to three dynamic host volumes');
  if (drivers.length > 0) {
    lines.push(
      `privileged CSI plugins, with volumes in ${connection.sharedDirectory}: ${drivers.map(driverName).join(', ')}`,
      'ACL policies, tokens, namespaces and dynamic host volumes, as the checks need them',
    );
  }
  return lines;
}

export function nomadInstaller(context: ClusterContext<NomadConnection>): Installer {
  const cluster = openCluster(context);
  const { api, prefix, connection, deployment } = cluster;
  const lease = connection.capabilities.temporary ? undefined : new RunLease(cluster);
  let ofEarlierRuns: Leftover[] = [];
  return {
    planned: (needs) => planned(cluster, needs),
    async install() {
      if (lease) {
        await lease.take();
        ofEarlierRuns = await removeAbandonedRuns(cluster);
        await requireFreeNames(cluster);
      }
      // The checks wait for the drivers' health, so that a plugin that fails gets a diagnosis.
      for (const driver of deployment.drivers) {
        const state = stateDirectory(connection.sharedDirectory, driver);
        await new Job(api, pluginJobId(prefix, driver)).submit(pluginJob(deployment, driver, state));
      }
    },
    loss: async () => lease?.loss(),
    remove: async () => (lease ? [...(await removeRun(cluster, prefix, lease)), ...ofEarlierRuns] : []),
  };
}
