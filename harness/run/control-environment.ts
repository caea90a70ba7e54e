import { KubeConfig } from '@kubernetes/client-node';
import type { Connection } from '../sdk/connection.ts';
import type { Address, Target } from '../config/target.ts';
import type { Control, Route } from '../sdk/control.ts';
import { unlessAborted } from '../process/waiting.ts';
import { throughRegistry } from '../containers/images/registry.ts';
import { fixturesForChange } from '../playwright/fixtures.ts';
import { fromEngine } from './image-delivery.ts';
import { externalEnvironment, startEnvironment, type Environment, type EnvironmentRequest } from './environment.ts';

function addressOf(connection: Connection): Address {
  if (connection.platform === 'nomad') return { platform: 'nomad', url: connection.address, datacenters: [] };
  const config = new KubeConfig();
  config.loadFromFile(connection.kubeconfig);
  return { platform: 'kubernetes', kubeconfigs: [connection.kubeconfig], context: config.getCurrentContext() };
}

/** Starts a cluster and makes it unusual, and then connects to it as to one that seatrial did not start. */
export async function externalControlEnvironment(
  target: Target,
  control: Control,
  request: EnvironmentRequest,
): Promise<Environment> {
  const { progress, signal, directory } = request;
  const started = await startEnvironment(target, { ...request, needs: new Set(), change: undefined });
  const { cluster } = started;
  let route: Route | undefined;
  async function leave(): Promise<void> {
    await route?.close?.();
    await started.leave();
  }

  try {
    if (cluster.notReady !== undefined) throw new Error(`The cluster never became ready: ${cluster.notReady}`);
    const fixtures = await fixturesForChange({
      connection: cluster.connection,
      machines: cluster,
      deployment: started.programs.plan(cluster.connection),
    });
    const { apply } = control;
    if (apply)
      await unlessAborted(
        signal,
        progress.task('Apply the control', () => apply(fixtures)),
      );
    route = await control.external?.route?.(fixtures, directory);
    const connection = { ...cluster.connection, ...route?.connection };
    const { sharedDirectory } = connection;
    const address = addressOf(connection);
    const externalTarget = { ...target, address, disposable: true, sharedDirectory, hooks: {}, directory };
    const external = await externalEnvironment(externalTarget, request, {
      cluster,
      delivery: fromEngine(throughRegistry(await request.engine(), target.registry), target, progress),
      environment: connection.platform === 'nomad' ? { NOMAD_TOKEN: connection.token } : {},
    });
    return {
      ...external,
      described: { ...started.described, images: [...cluster.images, ...external.programs.images] },
      remarks: () => [...cluster.settings, ...(route?.describe() ?? [])],
      leave: () => external.leave().finally(leave),
    };
  } catch (error) {
    await leave().catch(() => {});
    throw error;
  }
}
