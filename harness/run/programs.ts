import type { Need } from '../sdk/check.ts';
import type { Connection } from '../sdk/connection.ts';
import type { Deployment, Driver } from '../sdk/deployment.ts';
import { inOrderOfUse } from '../sdk/nodes.ts';
import type { Cluster, ImageDestination } from '../distributions/cluster.ts';
import type { AnyTarget } from '../config/target.ts';
import type { Progress } from '../process/progress.ts';
import type { Change } from '../sdk/fault.ts';
import { helmProgram } from '../containers/images/helm.ts';
import { ImageUnavailable, type Image, type ProgramName } from '../containers/images/image.ts';
import { placePrograms, planDeployment, type Layout } from './deployment.ts';
import { platformFor } from '../distributions/registry.ts';
import type { ImageDelivery } from './image-delivery.ts';

/** The programs that the chosen checks need, ready for a cluster. */
export interface Programs {
  /** The driver behind the checks that do not need witness itself. */
  mainDriver: Driver['program'] | undefined;
  images: Image[];
  /** What to deploy on these nodes. */
  plan(connection: Connection): Deployment;
  /** Begins `loadInto` while a cluster starts, which leaves a core idle. If this fails, `loadInto` does it all. */
  preload(destination: ImageDestination): void;
  /** Puts each image on the nodes that run it, and says what to deploy. */
  loadInto(cluster: Cluster): Promise<Deployment>;
}

interface Wanted {
  needs: Set<Need>;
  change?: Change;
  progress: Progress;
  signal: AbortSignal;
}

/** Without helm only the cloud checks cannot tell, and they say so. */
function helmIfAny({ progress, signal }: Wanted): Promise<string | undefined> {
  return helmProgram(progress, signal).catch((error: unknown) => {
    if (error instanceof ImageUnavailable) return undefined;
    throw error;
  });
}

/** The driver behind the checks that do not need witness itself. Throws if the one that was asked for cannot be had. */
export async function chooseMainDriver(needs: Set<Need>, delivery: ImageDelivery): Promise<Driver['program']> {
  const isUsed = [...needs].some((need) => need.startsWith('csi'));
  return isUsed && (await delivery.hasHostpath()) ? 'csi-hostpath' : 'witness';
}

/** Pulls or builds them before any cluster starts, so that no cluster starts in vain, or competes with a build for CPU. */
export async function gatherPrograms(
  target: AnyTarget,
  wanted: Wanted,
  delivery: ImageDelivery,
  main: Driver['program'],
): Promise<Programs> {
  const { needs, change } = wanted;
  const deploymentOn = (layout: Layout): Deployment => {
    const healthy = planDeployment(needs, layout, main, target);
    return change?.deployment?.(healthy, inOrderOfUse(layout.nodes).first) ?? healthy;
  };
  const place = (layout: Layout): Map<ProgramName, string[]> =>
    placePrograms(needs, deploymentOn(layout), { ...layout, platform: platformFor(target) });

  // Which programs are needed does not depend on the nodes.
  const anywhere: Layout = { nodes: [{ name: 'any', role: 'worker' }], capabilities: { sharedDirectory: true } };
  const names = [...place(anywhere).keys()];
  const images = names.length > 0 ? await delivery.images(names) : new Map<ProgramName, Image>();
  const helm = needs.has('cloud') ? await helmIfAny(wanted) : undefined;
  const references = Object.fromEntries([...images].map(([program, { reference }]) => [program, reference]));
  const plan = (connection: Connection): Deployment => ({ ...deploymentOn(connection), helm, images: references });

  async function deliver(destination: ImageDestination): Promise<void> {
    const byNode = new Map<string, Image[]>();
    for (const [program, nodes] of place(destination)) {
      const image = images.get(program);
      if (image) for (const node of nodes) byNode.set(node, [...(byNode.get(node) ?? []), image]);
    }
    if (byNode.size > 0) await delivery.deliver(destination, byNode);
  }
  let preloaded: Promise<boolean> | undefined;

  return {
    mainDriver: deploymentOn(anywhere).drivers.length > 0 ? main : undefined,
    images: names.flatMap((name) => images.get(name) ?? []),
    plan,
    preload(destination) {
      preloaded = deliver(destination).then(
        () => true,
        () => false,
      );
    },
    async loadInto(cluster) {
      const { connection } = cluster;
      if (!(await preloaded)) await deliver({ ...connection, loadImages: (...what) => cluster.loadImages(...what) });
      return { ...plan(connection), addOns: cluster.addOns };
    },
  };
}
