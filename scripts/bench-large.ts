import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Session } from '../harness/cli/session.ts';
import { resolveTarget } from '../harness/config/catalogue.ts';
import { clientEnvironment, dockerLines } from '../harness/containers/client.ts';
import { flavours } from '../harness/distributions/kind/config.ts';
import { startCluster } from '../harness/distributions/start.ts';
import { withFlags } from '../harness/sdk/changes.ts';
import type { Timing } from './bench-run.ts';
import { growCluster, LARGE_CLUSTER_FLAGS } from './large-cluster.ts';

/** Arguments: the engine's client, the command that imports an archive, the nodes' containers, and the archive. */
const LOAD_IMAGES = 'for node in $2; do "$0" exec --interactive "$node" $1 <"$3" || exit; done';

/** Checks one kind cluster as a disposable external one with `--quick`, fills it with objects, and checks it again. */
export async function beforeAndAfterGrowth(
  written: string,
  scratch: string,
  timeRun: (args: string[], env: NodeJS.ProcessEnv) => Promise<Timing>,
): Promise<{ before: Timing; after: Timing }> {
  await using bench = new Session();
  const [engine, progress] = [await bench.engine(), bench.terminal.progress()];
  const target = withFlags('controllerManager', ...LARGE_CLUSTER_FLAGS)(resolveTarget(written));
  await using cluster = await startCluster(target, { engine, progress, signal: bench.signal });
  const { connection } = cluster;
  if (connection.platform !== 'kubernetes') throw new Error(`${written} is no Kubernetes cluster.`);

  const { kubeconfig, sharedDirectory, auditLog = '' } = connection;
  const nodes = await dockerLines(engine, ['ps', `--filter=name=${engine.runName}`, '--format={{.Names}}']);
  const load = flavours.official.commands.loadImages.join(' ');
  const hooks = {
    loadImages: ['sh', '-c', LOAD_IMAGES, engine.address.client, load, nodes.join(' ')],
    auditLog: ['tail', '-n', '0', '-F', auditLog],
  };
  const config = join(scratch, 'large.yaml');
  await writeFile(
    config,
    JSON.stringify({ targets: [{ name: 'large', kubeconfig, disposable: true, sharedDirectory, hooks }] }),
  );
  const run = (): Promise<Timing> => timeRun(['--config', config, '--quick'], clientEnvironment(engine.address));

  // The first run imports the images, which the later ones find there.
  await run();
  const before = await run();
  await progress.task('Make the objects of a large cluster', () => growCluster(kubeconfig));
  return { before, after: await run() };
}
