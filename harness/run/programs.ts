import type { Need } from '../checks/check.ts';
import type { Platform } from '../checks/connection.ts';
import type { Deployment, Driver } from '../checks/deployment.ts';
import { inOrderOfUse } from '../checks/nodes.ts';
import type { Cluster } from '../clusters/cluster.ts';
import type { Engine } from '../engine/engine.ts';
import type { Progress } from '../engine/progress.ts';
import type { Change } from '../faults/fault.ts';
import { helmProgram } from '../images/helm.ts';
import { hostpathImages } from '../images/hostpath.ts';
import { NoSource, type Image, type ProgramName } from '../images/image.ts';
import { programImages } from '../images/programs.ts';
import { placePrograms, planDeployment } from './deployment.ts';

/** The programs that the chosen checks need, in the engine and ready for a cluster. */
export interface Programs {
  /** The driver behind the checks that do not need witness itself. */
  mainDriver: Driver['program'] | undefined;
  images: Image[];
  /** Puts each image on the nodes that run it, and says what to deploy. */
  loadInto(cluster: Cluster): Promise<Deployment>;
}

/** Without helm only the cloud checks cannot tell, and they say so. */
function helmIfAny(progress: Progress, signal: AbortSignal | undefined): Promise<string | undefined> {
  return helmProgram(progress, signal).catch((error: unknown) => {
    if (error instanceof NoSource) return undefined;
    throw error;
  });
}

/** Pulls or builds them before any cluster starts, so that a failed build costs no start, and a start no CPU. */
export async function gatherPrograms(
  wanted: { needs: Set<Need>; platform: Platform; change?: Change },
  { engine, progress }: { engine: Engine; progress: Progress },
): Promise<Programs> {
  const { needs, platform, change } = wanted;
  const hostpath = [...needs].some((need) => need.startsWith('csi')) ? await hostpathImages(engine) : undefined;
  const main = hostpath ? 'csi-hostpath' : 'witness';
  const plan = (nodes: Cluster['connection']['nodes']): [Deployment, Map<ProgramName, string[]>] => {
    const healthy = planDeployment(needs, nodes, main);
    const deployment = change?.deployment?.(healthy, inOrderOfUse(nodes).first) ?? healthy;
    return [deployment, placePrograms(needs, deployment, { platform, nodes })];
  };

  // Which programs are needed does not depend on the nodes.
  const [{ drivers }, places] = plan([{ name: 'any', role: 'worker' }]);
  const ours = [...places.keys()].filter((name) => name !== 'csi-hostpath' && name !== 'csi-registrar');
  const images = await programImages(engine, ours, progress);
  if (hostpath) images.set('csi-hostpath', hostpath.driver).set('csi-registrar', hostpath.registrar);
  const helm = needs.has('cloud') ? await helmIfAny(progress, engine.signal) : undefined;
  const imagesOf = (names: ProgramName[]): Image[] => names.flatMap((name) => images.get(name) ?? []);

  return {
    mainDriver: drivers.length > 0 ? main : undefined,
    images: imagesOf([...places.keys()]),
    async loadInto(cluster) {
      const [deployment, placed] = plan(cluster.connection.nodes);
      await Promise.all(
        cluster.connection.nodes.map(async ({ name }) => {
          const here = imagesOf([...placed].flatMap(([program, nodes]) => (nodes.includes(name) ? [program] : [])));
          if (here.length > 0) await cluster.loadImages(here, [name]);
        }),
      );
      const references = [...images].map(([program, { reference }]) => [program, reference] as const);
      return { ...deployment, helm, images: Object.fromEntries(references) };
    },
  };
}
