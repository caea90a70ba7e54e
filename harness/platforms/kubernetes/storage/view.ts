import type * as k8s from '@kubernetes/client-node';
import { driverName } from '../../../sdk/deployment.ts';
import type { Scope } from '../../../sdk/scope.ts';
import { isOurOwn } from '../access/audit-entry.ts';
import { named, relatedTo, stepsTaken, type Controllers, type StorageState } from '../diagnosis/storage-state.ts';
import { debugError } from '../../../process/debug-log.ts';
import { Informer } from '../client/informer.ts';
import { keepDriverEvidence } from './driver-evidence.ts';
import { findControllers } from './sidecars.ts';
import { DRIVER_NAMESPACE, type KubernetesCluster } from '../cluster.ts';

type Kind =
  | 'pods'
  | 'driverPods'
  | 'claims'
  | 'events'
  | 'volumes'
  | 'nodes'
  | 'attachments'
  | 'csiNodes'
  | 'csiDrivers';

/**
 * The cluster's storage objects, as watches show them. The kinds that are named are first read directly: name those that
 * a verdict rests on, where no wait confirms it.
 */
export interface StorageView {
  (...direct: Kind[]): Promise<StorageState>;
  /** With `controllers`, also where no pod or claim of a check is late. */
  withControllers(): Promise<StorageState>;
}

type Informers = { [Name in Kind]: Informer<StorageState[Name][number]> };

/** How often the drivers' pods are looked at, while some pod, claim or volume has been waiting for as long. */
const CONTROLLERS_EVERY_MS = 15_000;

async function startInformers({ api, namespace }: KubernetesCluster): Promise<Informers> {
  const core = { apiVersion: 'v1' };
  const ours = { ...core, namespace };
  const storage = { apiVersion: 'storage.k8s.io/v1' };
  // Beta from 1.14; CSIDriver was the later to leave that, in 1.18.
  const betaOrV1 = (await api.serves(storage.apiVersion, 'CSIDriver'))
    ? storage
    : { apiVersion: 'storage.k8s.io/v1beta1' };
  const start = <T extends k8s.KubernetesObject>(of: typeof core, kind: string): Promise<Informer<T>> =>
    Informer.start<T>(api.transport, { ...of, kind, plural: `${kind.toLowerCase()}s` });
  const ofDrivers = { ...core, namespace: DRIVER_NAMESPACE };
  const [pods, driverPods, claims, events, volumes, nodes, attachments, csiNodes, csiDrivers] = await Promise.all([
    start<k8s.V1Pod>(ours, 'Pod'),
    start<k8s.V1Pod>(ofDrivers, 'Pod'),
    start<k8s.V1PersistentVolumeClaim>(ours, 'PersistentVolumeClaim'),
    start<k8s.CoreV1Event>(ours, 'Event'),
    start<k8s.V1PersistentVolume>(core, 'PersistentVolume'),
    start<k8s.V1Node>(core, 'Node'),
    start<k8s.V1VolumeAttachment>(storage, 'VolumeAttachment'),
    start<k8s.V1CSINode>(betaOrV1, 'CSINode'),
    start<k8s.V1CSIDriver>(betaOrV1, 'CSIDriver'),
  ]);
  return { pods, driverPods, claims, events, volumes, nodes, attachments, csiNodes, csiDrivers };
}

/** One for each process. The watches start at the first look, so that an area without volumes pays nothing. */
export class StorageCache {
  readonly #cluster: KubernetesCluster;
  readonly #pendingSince = new Map<string | undefined, number>();
  #informers: Promise<Informers> | undefined;
  #latest: { at: number; state: Promise<StorageState> } | undefined;
  #moved = { steps: 0, at: -Infinity };
  #controllers: Controllers | undefined;
  #search = { at: -Infinity, done: Promise.resolve() };

  constructor(cluster: KubernetesCluster) {
    this.#cluster = cluster;
  }

  /** No wait of the scope then fails on what only a watch has shown. */
  viewFor(scope: Scope): StorageView {
    const confirm = (): Promise<unknown> => Promise.all([this.#findControllers(2000), this.#reread()]);
    const view = async (...direct: Kind[]): Promise<StorageState> => {
      scope.confirmBy(confirm);
      if (direct.length > 0) await this.#reread(direct);
      // Dozens of waits look ten times a second each.
      if (!this.#latest || performance.now() - this.#latest.at > 50) {
        this.#latest = { at: performance.now(), state: this.#look() };
      }
      return this.#latest.state;
    };
    const withControllers = (): Promise<StorageState> => this.#findControllers(CONTROLLERS_EVERY_MS).then(() => view());
    return Object.assign(view, { withControllers });
  }

  #started(): Promise<Informers> {
    return (this.#informers ??= startInformers(this.#cluster).catch((error: unknown) => {
      // It is the trouble of the checks that are waiting now, and not of later ones.
      this.#informers = undefined;
      throw error;
    }));
  }

  /** Default: all kinds. */
  async #reread(kinds?: Kind[]): Promise<void> {
    const informers = await this.#started();
    const chosen = kinds?.map((kind) => informers[kind]) ?? Object.values(informers);
    await Promise.all(chosen.map((informer) => informer.reread()));
    this.#latest = undefined;
  }

  #findControllers(unlessWithinMs: number): Promise<void> {
    if (performance.now() - this.#search.at < unlessWithinMs) return this.#search.done;
    const { api, audit } = this.#cluster;
    const done = this.#started()
      .then(({ nodes }) => findControllers(api, nodes.list(), audit !== undefined))
      // It only adds to a diagnosis, so a user who may not read these gets one without.
      .catch((error: unknown): undefined => {
        debugError("the search for the drivers' pods", error);
      })
      .then((found) => {
        this.#controllers = found;
        this.#latest = undefined;
      });
    this.#search = { at: performance.now(), done };
    return done;
  }

  #hasLongBeenPending({ metadata }: k8s.KubernetesObject): boolean {
    const since = this.#pendingSince.get(metadata?.uid) ?? performance.now();
    this.#pendingSince.set(metadata?.uid, since);
    return performance.now() - since > CONTROLLERS_EVERY_MS;
  }

  async #look(): Promise<StorageState> {
    const { audit, deployment, connection } = this.#cluster;
    const informers = await this.#started();
    const refusals = (await audit?.sinceRefusal()) ?? [];
    const [pods, claims, events] = [informers.pods.list(), informers.claims.list(), informers.events.list()];
    const volumes = informers.volumes.list();
    const attachments = informers.attachments.list();
    const ours = volumes.filter(({ spec }) => spec?.claimRef?.namespace === this.#cluster.namespace);
    const waiting = [
      ...[...pods, ...claims].filter(({ status }) => status?.phase === 'Pending'),
      ...ours.filter(
        ({ spec, status }) => status?.phase !== 'Bound' && spec?.persistentVolumeReclaimPolicy === 'Delete',
      ),
      ...attachments.filter(
        ({ metadata, spec }) => metadata?.deletionTimestamp && named(ours, spec.source.persistentVolumeName),
      ),
    ];
    if (waiting.filter((one) => this.#hasLongBeenPending(one)).length > 0) {
      void this.#findControllers(CONTROLLERS_EVERY_MS);
    }
    const steps = stepsTaken(events);
    this.#moved = { steps, at: steps > this.#moved.steps ? Date.now() : this.#moved.at };
    return {
      now: Date.now(),
      movedAt: this.#moved.at,
      isExclusive: connection.capabilities.exclusive,
      ourDrivers: deployment.drivers.filter(({ profiles }) => profiles.length > 0).map(driverName),
      kubeletDirectory: deployment.kubeletDirectory,
      controllers: this.#controllers,
      audit: refusals,
      pods,
      claims,
      events: [...events, ...(this.#controllers?.volumeWarnings ?? [])],
      driverPods: informers.driverPods.list(),
      volumes,
      nodes: informers.nodes.list(),
      attachments,
      csiNodes: informers.csiNodes.list(),
      csiDrivers: informers.csiDrivers.list(),
    };
  }
}

/** Keeps the scope's objects, their events and the requests about them, and what the nodes logged. */
export function keepStorageEvidence(cluster: KubernetesCluster, view: StorageView, scope: Scope): void {
  const related = async (): Promise<ReturnType<typeof relatedTo>> =>
    relatedTo({ ...(await view()), audit: (await cluster.audit?.entries()) ?? [] }, scope.name);
  scope.attach('objects.json', async () => (await related()).objects);
  scope.attach('events.json', async () => (await related()).events);
  scope.attach('audit.json', async () => (await related()).audit.filter((entry) => !isOurOwn(entry)));
  keepDriverEvidence(cluster, () => view.withControllers(), scope);
  // A shared cluster's kubelets also log about other people's workloads.
  if (!cluster.connection.capabilities.exclusive) return;
  for (const { name } of cluster.connection.nodes)
    scope.attach(`kubelet-${name}.log`, () => cluster.machines.agentLog(name));
}
