import type { CoreV1Event, KubernetesObject } from '@kubernetes/client-node';
import { notYet } from '../../../process/waiting.ts';
import type { Diagnosis, Scope } from '../../../sdk/scope.ts';
import { unsupported } from '../../../sdk/verdict.ts';
import type { Declaration, Snapshot, Volume } from '../../../sdk/volumes.ts';
import type { Api } from '../api.ts';
import { unlessGone } from '../client/errors.ts';
import type { KubernetesCluster } from '../cluster.ts';
import { whySidecarIsSilent } from '../diagnosis/sidecar-trouble.ts';
import { lastingAnswer } from './answers.ts';
import { limitFor, ourProfile } from './claim.ts';
import { SNAPSHOT_API } from './snapshot-api.ts';
import type { StorageView } from './view.ts';

const CLASS = { apiVersion: SNAPSHOT_API, kind: 'VolumeSnapshotClass' };
export const CONTENT = { apiVersion: SNAPSHOT_API, kind: 'VolumeSnapshotContent' };
const SNAPSHOT = { apiVersion: SNAPSHOT_API, kind: 'VolumeSnapshot' };
const IS_DEFAULT = 'snapshot.storage.kubernetes.io/is-default-class';
/** The sidecar backs off from one second, so its fifth try comes after 15 s. */
const ENOUGH_FAILURES = 5;

interface VolumeSnapshot extends KubernetesObject {
  status?: { readyToUse?: boolean; boundVolumeSnapshotContentName?: string; error?: { message?: string } };
}

/** The class that the target names, or else the driver's only or default one. Of several, any may be for other storage. */
export async function snapshotClassOf(
  { api, deployment }: KubernetesCluster,
  storageClass: string,
  driver: string,
): Promise<string | undefined> {
  const wanted = deployment.ownSettings?.[storageClass]?.snapshotClass;
  if (wanted !== undefined) return wanted || undefined;
  const all = await api.listIfServed<KubernetesObject & { driver?: string }>(CLASS);
  const own = all.filter((one) => one.driver === driver);
  const chosen = own.length === 1 ? own[0] : own.find(({ metadata }) => metadata?.annotations?.[IS_DEFAULT] === 'true');
  return chosen?.metadata?.name;
}

/** Has the snapshot's storage deleted with it, which a class that retains would keep. */
export async function stopRetaining(api: Api, name: string | undefined): Promise<void> {
  await api.merge({ ...CONTENT, metadata: { name }, spec: { deletionPolicy: 'Delete' } }).catch(unlessGone);
}

/** Asks for the deletion of a snapshot of ours, with its storage. */
export async function removeSnapshot(api: Api, snapshot: KubernetesObject): Promise<void> {
  const name = (await api.get<VolumeSnapshot>(snapshot))?.status?.boundVolumeSnapshotContentName;
  if (name !== undefined) await stopRetaining(api, name);
  await api.remove(snapshot);
}

export class Snapshots {
  readonly #cluster: KubernetesCluster;
  readonly #view: StorageView;
  readonly #scope: Scope;

  constructor(cluster: KubernetesCluster, view: StorageView, scope: Scope) {
    this.#cluster = cluster;
    this.#view = view;
    this.#scope = scope;
  }

  async take(volume: Volume, { driver, storageClass = '' }: Declaration): Promise<Snapshot> {
    const { api } = this.#cluster;
    const className = await snapshotClassOf(this.#cluster, storageClass, driver);
    if (className === undefined) unsupported(`No VolumeSnapshotClass is chosen for ${driver}: see \`snapshotClass\`.`);
    if (!(await api.listIfServed(CLASS)).some(({ metadata }) => metadata?.name === className)) {
      throw new Error(`The cluster has no VolumeSnapshotClass ${JSON.stringify(className)}.`);
    }
    const name = this.#scope.nextName();
    const header = this.#named(name);
    this.#scope.attach(`${name}.json`, () => api.get(header));
    this.#scope.defer(() => removeSnapshot(api, header));
    const spec = { volumeSnapshotClassName: className, source: { persistentVolumeClaimName: volume.name } };
    await api.apply({ ...header, spec });

    let status: VolumeSnapshot['status'];
    const look = async (): Promise<unknown> => {
      status = (await api.get<VolumeSnapshot>(header))?.status;
      return (
        status?.readyToUse === true || notYet(status?.error?.message ?? (status ? 'it is not ready' : 'no status'))
      );
    };
    const diagnose = async (waitedMs: number): Promise<Diagnosis[]> => {
      const role = status?.boundVolumeSnapshotContentName === undefined ? 'snapshot-controller' : 'snapshotter';
      const trouble = whySidecarIsSilent(await this.#view.withControllers(), driver, role, waitedMs);
      const step = { key: 'snapshot-failed', effect: `A snapshot of the class ${className} never became ready` };
      return [...trouble, ...lastingAnswer(step, status?.error?.message, waitedMs)];
    };
    const options = { limit: limitFor(volume.request), intervalMs: 500, diagnose };
    await this.#scope.waitFor(`the VolumeSnapshot ${name} to be ready`, look, options);
    return { name, of: volume };
  }

  async delete({ name, of }: Snapshot, driver: string): Promise<void> {
    const { api } = this.#cluster;
    const header = this.#named(name);
    const content = (await api.get<VolumeSnapshot>(header))?.status?.boundVolumeSnapshotContentName ?? name;
    await removeSnapshot(api, header);

    const look = async (): Promise<unknown> => {
      const left = (await api.get({ ...CONTENT, name: content })) ?? (await api.get(header));
      return !left || notYet(`its ${left.kind} has the finalizers ${left.metadata?.finalizers?.join(', ')}`);
    };
    const diagnose = async (waitedMs: number): Promise<Diagnosis[]> => {
      const fields = `involvedObject.name=${content},reason=SnapshotDeleteError`;
      const events = await api.list<CoreV1Event>({ apiVersion: 'v1', kind: 'Event', fields });
      const { message, count = 1 } = events.at(-1) ?? {};
      // The event leaves out the driver's answer. Another's driver may give errors for minutes, and then work.
      const keepsFailing = ourProfile(of.request) !== undefined && count >= ENOUGH_FAILURES;
      const step = { key: 'snapshot-not-deleted', effect: 'A snapshot was never deleted' };
      const trouble = whySidecarIsSilent(await this.#view.withControllers(), driver, 'snapshotter', waitedMs, 'remove');
      return [...trouble, ...lastingAnswer(step, message, waitedMs, keepsFailing || undefined)];
    };
    const options = { limit: limitFor(of.request), intervalMs: 500, diagnose };
    await this.#scope.waitFor(`the VolumeSnapshot ${name} to be deleted`, look, options);
  }

  #named(name: string): KubernetesObject {
    return { ...SNAPSHOT, metadata: { namespace: this.#cluster.namespace, name } };
  }
}
