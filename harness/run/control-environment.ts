import { KubeConfig } from '@kubernetes/client-node';
import type { Connection } from '../sdk/connection.ts';
import type { Address, RunningTarget, Target } from '../config/target.ts';
import type { Control, Route } from '../sdk/control.ts';
import { unlessAborted } from '../process/waiting.ts';
import { throughRegistry } from '../containers/images/registry.ts';
import { fromEngine } from './image-delivery.ts';
import { borrowVenue, startVenue, type Venue, type Visit } from './environment.ts';

function addressOf(connection: Connection): Address {
  if (connection.platform === 'nomad') return { platform: 'nomad', url: connection.address, datacenters: [] };
  const config = new KubeConfig();
  config.loadFromFile(connection.kubeconfig);
  return { platform: 'kubernetes', kubeconfigs: [connection.kubeconfig], context: config.getCurrentContext() };
}

/** Starts a cluster and makes it unusual, and then connects to it as to one that seatrial did not start. */
export async function externalControlVenue(target: Target, control: Control, visit: Visit): Promise<Venue> {
  const { progress, signal, directory } = visit;
  const started = await startVenue(target, { ...visit, needs: new Set(), change: undefined });
  const { cluster } = started;
  let route: Route | undefined;
  async function leave(): Promise<void> {
    await route?.[Symbol.asyncDispose]();
    await started.leave();
  }

  try {
    if (cluster.notReady !== undefined) throw new Error(`The cluster never became ready: ${cluster.notReady}`);
    const site = {
      connection: cluster.connection,
      machines: cluster,
      deployment: started.programs.plan(cluster.connection),
    };
    const { apply } = control;
    if (apply)
      await unlessAborted(
        signal,
        progress.task('Apply the control', () => apply(site)),
      );
    route = await control.external?.route?.(cluster.connection, directory);
    const { connection } = route ?? cluster;
    const { sharedDirectory } = connection;
    const address = addressOf(connection);
    const running: RunningTarget = { ...target, address, disposable: true, sharedDirectory, hooks: {}, directory };
    const borrowed = await borrowVenue(running, visit, {
      cluster,
      supply: fromEngine(throughRegistry(await visit.engine(), target.registry), target, progress),
      environment: connection.platform === 'nomad' ? { NOMAD_TOKEN: connection.token } : {},
    });
    return {
      ...borrowed,
      described: { ...started.described, images: [...cluster.images, ...borrowed.programs.images] },
      remarks: () => [...cluster.settings, ...(route?.describe() ?? [])],
      leave: () => borrowed.leave().finally(leave),
    };
  } catch (error) {
    await leave().catch(() => {});
    throw error;
  }
}
