import type { Target } from '../config/target.ts';
import { together } from '../process/command.ts';
import type { Engine } from '../containers/engine.ts';
import { helmProgram } from '../containers/images/helm.ts';
import type { Progress } from '../process/progress.ts';
import { addOnImages } from './add-on-images.ts';
import { imagesIn, nodeImages } from './node-images.ts';
import type { Cluster, ImageDestination } from './cluster.ts';
import { createInfrastructure } from './infrastructure.ts';
import { addLoopDevices } from './machines.ts';
import { capabilitiesOf, distributionOf } from './registry.ts';

interface StartOptions {
  engine: Engine;
  progress: Progress;
  signal?: AbortSignal;
  /** Other work that the start waits for. It goes on beside the making of the nodes' images. */
  after?: Promise<unknown>;
  onServing?: (nodes: ImageDestination) => void;
}

const THREE_CONTROL_PLANES = "Three control planes stand behind seatrial's load balancer.";

/** A start that fails leaves nothing, unless the engine is kept. */
export async function startCluster(
  target: Target,
  { engine, progress, signal, after, onServing }: StartOptions,
): Promise<Cluster> {
  const distribution = distributionOf(target.distribution);
  const [images, start, named, helm] = await together([
    nodeImages(engine, target, progress),
    distribution.loadStart(engine, progress),
    addOnImages(engine, target),
    target.charts.length > 0 ? helmProgram(progress, signal) : 'helm',
    after,
  ]);
  return progress.task(`Start ${target.name}`, async () => {
    const infra = await createInfrastructure(engine, target, capabilitiesOf(target), signal);
    infra.addOnImages = named;
    infra.helm = helm;
    infra.onServing = (machines) => onServing?.({ ...infra.connection, ...machines });
    const dispose = async (): Promise<void> => (engine.isKept() ? undefined : infra.remove());
    try {
      const { machines, ...started } = await start(infra, images);
      if (started.notReady === undefined)
        await Promise.all(infra.nodes.map(({ name }) => addLoopDevices(machines, name)));
      const healthProbes = [...machines.healthProbes, ...infra.healthProbes];
      return {
        ...started,
        ...machines,
        settings: [...(images.loadBalancer ? [THREE_CONTROL_PLANES] : []), ...started.settings],
        healthProbes,
        images: [...imagesIn(images), ...named],
        [Symbol.asyncDispose]: dispose,
      };
    } catch (error) {
      // The first failure is the cause. What stays goes with the engine.
      await dispose().catch(() => {});
      throw error;
    }
  });
}
