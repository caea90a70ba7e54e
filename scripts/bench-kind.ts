import { join } from 'node:path';
import { stringify } from 'yaml';
import { Session } from '../harness/cli/session.ts';
import { flavours } from '../harness/distributions/kind/config.ts';
import { createInfrastructure } from '../harness/distributions/infrastructure.ts';
import { resolveTarget } from '../harness/config/catalogue.ts';
import { clientEnvironment } from '../harness/containers/client.ts';
import { output } from '../harness/process/command.ts';
import { kindProgram } from '../harness/distributions/kind/image.ts';
import { nodeImages } from '../harness/distributions/node-images.ts';
import { capabilitiesOf } from '../harness/distributions/registry.ts';

/**
 * The seconds that each of several `kind create cluster` takes, with the target's image and nodes. It gets the
 * settings without which that image cannot start, and none of seatrial's others.
 */
export async function bareStarts(written: string, count: number): Promise<number[]> {
  await using bench = new Session();
  const { signal } = bench;
  const [engine, progress, target] = [await bench.engine(), bench.terminal.progress(), resolveTarget(written)];
  const { start: image } = await nodeImages(engine, target, progress);
  const kind = await kindProgram(engine, progress);
  const { networking, patches } = flavours[image.origin === 'assembled' ? 'assembled' : 'official'];
  const times: number[] = [];
  while (times.length < count) {
    const infra = await createInfrastructure(engine, target, capabilitiesOf(target), signal);
    const config = {
      kind: 'Cluster',
      apiVersion: 'kind.x-k8s.io/v1alpha4',
      networking: { apiServerAddress: '127.0.0.1', apiServerPort: -1, ...networking },
      kubeadmConfigPatches: patches.map((patch) => stringify(patch)),
      nodes: infra.nodes.map(({ role }) => ({ role, image: image.reference })),
    };
    const kubeconfig = join(infra.directory, 'kubeconfig');
    const env = {
      ...clientEnvironment(engine.address),
      KIND_EXPERIMENTAL_DOCKER_NETWORK: infra.network,
      KIND_EXPERIMENTAL_PODMAN_NETWORK: infra.network,
    };
    const start = performance.now();
    await progress.task('kind create cluster', () =>
      output(kind, ['create', 'cluster', '--name', infra.name, '--kubeconfig', kubeconfig, '--config=-'], {
        input: JSON.stringify(config),
        env,
        signal,
      }),
    );
    times.push((performance.now() - start) / 1000);
    await infra.remove();
  }
  return times;
}
