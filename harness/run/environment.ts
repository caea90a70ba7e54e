import type { Installer, Leftover, ClusterContext } from '../sdk/cluster-context.ts';
import type { CheckInfo, Need } from '../sdk/check.ts';
import type { Connection } from '../sdk/connection.ts';
import type { Cluster, ImageDestination } from '../distributions/cluster.ts';
import type { ControlCluster } from '../distributions/external/connect.ts';
import { startCluster } from '../distributions/start.ts';
import type { ExternalTarget, Target } from '../config/target.ts';
import type { Engine } from '../containers/engine.ts';
import { messageOf } from '../process/errors.ts';
import { HealthMonitor } from '../process/health-monitor.ts';
import type { Progress } from '../process/progress.ts';
import { unlessAborted } from '../process/waiting.ts';
import type { Change } from '../sdk/fault.ts';
import { throughRegistry } from '../containers/images/registry.ts';
import { sourcesOf } from '../containers/images/sources.ts';
import { sourceOf } from '../distributions/node-images.ts';
import { debugError } from '../process/debug-log.ts';
import type { Results } from '../report/results.ts';
import { apiProbe } from './api-health.ts';
import { installerOf } from './installer.ts';
import { plannedVolumes } from './planned-volumes.ts';
import { chooseMainDriver, gatherPrograms, type Programs } from './programs.ts';
import { forExternal, fromEngine, type ImageDelivery } from './image-delivery.ts';

/** A cluster that is ready for checks, and the way to leave it. */
export interface Environment {
  cluster: Cluster;
  programs: Programs;
  /** What the results say of it. */
  described: Partial<Results['target']>;
  install: (context: ClusterContext) => Promise<void>;
  /** More settings for the results, which are known only at the end. */
  remarks?: () => string[];
  /** Returns what the run made and could not remove. */
  leave: () => Promise<Leftover[]>;
}

export interface EnvironmentRequest {
  checks: CheckInfo[];
  needs: Set<Need>;
  change?: Change;
  /** Opened only if it is needed. */
  engine: () => Promise<Engine>;
  /** A private folder, which outlasts the environment. */
  directory: string;
  progress: Progress;
  signal: AbortSignal;
  /** Set when the cluster is to stay as the checks leave it. */
  onKept?: (connection: Connection) => void;
}

const DEPLOY = 'Deploy what the checks need';

export async function startEnvironment(target: Target, request: EnvironmentRequest): Promise<Environment> {
  const { progress, signal, onKept } = request;
  const shared = await request.engine();
  const engine = throughRegistry(shared, target.registry);
  // Before anything is built for it.
  await sourceOf(sourcesOf(engine), target);
  const delivery = fromEngine(engine, target, progress);
  const main = await chooseMainDriver(request.needs, delivery);
  // With empty caches, the downloads for the nodes fill the time in which the programs compile.
  const gathering = gatherPrograms(target, request, delivery, main);
  const onServing = (destination: ImageDestination): void => void gathering.then((ready) => ready.preload(destination));
  const cluster = await startCluster(target, { engine, progress, signal, after: gathering, onServing });
  const programs = await gathering;
  if (onKept) {
    shared.keep();
    onKept(cluster.connection);
  }
  return {
    cluster,
    programs,
    described: { architecture: engine.architecture },
    install: (context) => progress.task(DEPLOY, async () => (await installerOf(context)).install()),
    async leave() {
      if (!onKept) await progress.task('Remove the cluster', async () => cluster[Symbol.asyncDispose]());
      return [];
    },
  };
}

const bullets = (lines: string[]): string => lines.map((line) => `\n  - ${line}`).join('');

/** Returns what is left. No signal ends the wait for it, but an API that does not answer does. */
async function removeFrom(connection: Connection, remove: () => Promise<Leftover[]>): Promise<Leftover[]> {
  using monitor = new HealthMonitor();
  monitor.watch(await apiProbe(connection));
  return await unlessAborted(monitor.signal, remove()).catch((error: unknown) => {
    debugError('removal', error);
    return [{ object: `Whatever is named or labelled ${connection.run}`, reason: messageOf(error) }];
  });
}

export async function externalEnvironment(
  target: ExternalTarget,
  request: EnvironmentRequest,
  started?: ControlCluster & { delivery: ImageDelivery },
): Promise<Environment> {
  const { needs, directory, progress, signal } = request;
  const { connectToCluster } = await import('../distributions/external/connect.ts');
  const cluster = await connectToCluster(target, directory, signal, started);
  const { connection, architecture, distribution, title } = cluster;
  let programs: Programs;
  try {
    const delivery = started?.delivery ?? forExternal(target, cluster, request);
    const kubeletDirectory = target.kubeletDirectory ?? cluster.kubeletDirectory;
    const main = await chooseMainDriver(needs, delivery);
    programs = await gatherPrograms({ ...target, kubeletDirectory }, request, delivery, main);
    const deployment = programs.plan(connection);
    const installer = await installerOf({ connection, machines: cluster, deployment });
    const made = bullets([...installer.planned(needs), ...plannedVolumes(request.checks, connection, deployment)]);
    progress.say(`Checking ${title}, version ${connection.version}. This run creates, and then removes:${made}`);
  } catch (error) {
    await cluster[Symbol.asyncDispose]();
    throw error;
  }

  let remove: (() => Promise<Leftover[]>) | undefined;
  let installed: Installer | undefined;
  const lease = { of: title, look: async () => installed?.loss?.() };
  return {
    cluster: { ...cluster, healthProbes: [...cluster.healthProbes, lease] },
    programs,
    described: { architecture, distribution },
    async install(context) {
      const installer = await installerOf(context);
      signal.throwIfAborted();
      const installing = progress.task(DEPLOY, () => installer.install());
      // After an interruption it is still under way, and the removal would miss what it makes.
      remove = () => installing.catch(() => {}).then(() => installer.remove());
      await installing;
      installed = installer;
    },
    async leave() {
      await using _connected = cluster;
      await cluster.hooks.resumeAll().catch((error: unknown) => progress.say(messageOf(error)));
      const removal = remove;
      if (!removal) return [];
      return await progress.task('Remove what this run made', () => removeFrom(connection, removal));
    },
  };
}
