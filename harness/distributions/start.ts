import type { Target } from '../config/target.ts';
import { together } from '../process/command.ts';
import type { Engine } from '../containers/engine.ts';
import type { Progress } from '../process/progress.ts';
import type { Image } from '../containers/images/image.ts';
import { kindProgram } from './kind/image.ts';
import { imagesIn, nodeImages, type NodeImages } from './node-images.ts';
import type { Cluster, ImageDestination } from './cluster.ts';
import { machinesOf, type MachinePlan } from './machines.ts';
import { createInfrastructure, type Infrastructure, type StartedCluster } from './infrastructure.ts';

/** A container's /dev is a copy, in which loop devices that the kernel adds later would not appear. */
const ADD_LOOP_DEVICES = 'for n in $(seq 0 63); do [ -e /dev/loop$n ] || mknod -m 660 /dev/loop$n b 7 $n; done';

type Starter = (
  infra: Infrastructure,
  target: Target,
  image: Image,
  others: Omit<NodeImages, 'start'>,
) => Promise<StartedCluster>;

/** Loaded on demand: testcontainers and the Kubernetes client each take most of a second. */
async function starterFor({ distribution }: Target, engine: Engine, progress: Progress): Promise<Starter> {
  if (distribution === 'k3s') return (await import('./k3s/start.ts')).startK3s;
  if (distribution === 'nomad') return (await import('./nomad/start.ts')).startNomad;
  const [kind, { startKind }] = await together([kindProgram(engine, progress), import('./kind/start.ts')]);
  return (infra, target, start, others) => startKind(infra, target, { ...others, start }, kind);
}

interface Start {
  engine: Engine;
  progress: Progress;
  signal?: AbortSignal;
  /** Other work that the start waits for. It goes on beside the making of the nodes' images. */
  after?: Promise<unknown>;
  onServing?: (nodes: ImageDestination) => void;
}

/** A start that fails leaves nothing, unless the engine is kept. */
export async function startCluster(
  target: Target,
  { engine, progress, signal, after, onServing }: Start,
): Promise<Cluster & { plan: MachinePlan }> {
  const [images, start] = await together([
    nodeImages(engine, target, progress),
    starterFor(target, engine, progress),
    after,
  ]);
  return progress.task(`Start ${target.name}`, async () => {
    const infra = await createInfrastructure(engine, target, signal);
    infra.onServing = (plan) =>
      onServing?.({ nodes: infra.nodes, capabilities: { sharedDirectory: true }, ...machinesOf(plan, signal) });
    const dispose = async (): Promise<void> => (engine.kept ? undefined : infra.remove());
    try {
      const started = await start(infra, target, images.start, images);
      const machines = machinesOf(started.plan, signal);
      // A rootless engine may refuse. Only the raw block checks mind, and they then say what they lack.
      if (started.notReady === undefined) {
        await Promise.all(
          started.connection.nodes.map(({ name }) => machines.exec(name, ['sh', '-c', ADD_LOOP_DEVICES])),
        );
      }
      const healthProbes = [...machines.healthProbes, ...infra.healthProbes];
      return { ...started, ...machines, healthProbes, images: imagesIn(images), [Symbol.asyncDispose]: dispose };
    } catch (error) {
      // Of the starters, only kind is broken off while it creates a node.
      if (signal?.aborted && target.distribution === 'kind') engine.expectLateContainer();
      // The first failure is the cause. What stays goes with the engine.
      await dispose().catch(() => {});
      throw error;
    }
  });
}
