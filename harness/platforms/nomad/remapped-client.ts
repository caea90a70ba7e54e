import { z } from 'zod';
import { driverFor, imageOf, stateDirectory } from '../../sdk/deployment.ts';
import { inOrderOfUse } from '../../sdk/nodes.ts';
import type { Scope } from '../../sdk/scope.ts';
import { skip } from '../../sdk/verdict.ts';
import type { DriverProfile } from '../../sdk/volumes.ts';
import { runOn } from '../node-command.ts';
import { Job } from './job.ts';
import { purgeClient } from './drain.ts';
import { clientIsReady } from './nodes.ts';
import { pluginJob } from './plugin-job.ts';
import { RunningPlugin } from './plugin.ts';
import type { NomadCluster } from './cluster.ts';

export interface RemappedClient {
  node: string;
  /** The host's id for id 0 of a container. */
  firstId: number;
}

const FIRST_ID = 200_000;
const SCRIPT = '/seatrial/remapped-client.sh';

/** The first worker hosts it, beside its own client and daemon, which stay as they are. */
export async function addRemappedClient(
  cluster: NomadCluster,
  scope: Scope,
  profile: DriverProfile,
): Promise<RemappedClient> {
  const { api, connection, deployment, machines } = cluster;
  if (!connection.capabilities.secondClient)
    skip('It adds a client and a Docker daemon to a node, which seatrial does only to its own.');
  const host = inOrderOfUse(connection.nodes).first;
  const userNamespace = await machines.exec(host, ['busybox', 'unshare', '-U', 'true']);
  if (userNamespace.exitCode !== 0) skip(`${host} cannot make a user namespace: ${userNamespace.stderr.trim()}`);

  const node = scope.nextName();
  const driver = { ...driverFor(deployment, profile), nodes: [node] };
  const run = (...args: string[]): Promise<string> => runOn(machines, host, ['sh', SCRIPT, ...args]);
  for (const log of ['docker.log', 'client.log']) {
    scope.attach(`remapped-${log}`, () => runOn(machines, host, ['tail', '-n', '500', `/var/lib/remapped/${log}`]));
  }
  scope.defer(async () => {
    await run('stop');
    const client = await api.findClient(node);
    if (client) await purgeClient(api, client.ID);
  });
  const images = [imageOf(deployment, 'probe'), imageOf(deployment, driver.program)];
  await run('start', node, await api.read('status/leader', z.string()), `${FIRST_ID}`, ...images);
  await clientIsReady(cluster, scope, node);

  const job = new Job(api, scope.nextName());
  scope.defer(() => job.remove());
  await job.submit(pluginJob(deployment, driver, stateDirectory(connection.sharedDirectory, driver), false));
  await new RunningPlugin(cluster, scope, driver, job).healthy();
  return { node, firstId: FIRST_ID };
}
