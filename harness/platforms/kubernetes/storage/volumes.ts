import type { V1PersistentVolume, V1PersistentVolumeClaim, V1StorageClass } from '@kubernetes/client-node';
import { driverFor, driverName, type Driver } from '../../../sdk/deployment.ts';
import { DriverStorage } from '../../driver-storage.ts';
import { filesByShell, mountsOnNodes } from '../../node-files.ts';
import { notYet } from '../../../process/waiting.ts';
import type { Scope } from '../../../sdk/scope.ts';
import { skip, unsupported } from '../../../sdk/verdict.ts';
import type {
  Declaration,
  DriverCall,
  DriverProfile,
  Expansion,
  Offer,
  Snapshot,
  Volume,
  VolumeRequest,
  Volumes,
} from '../../../sdk/volumes.ts';
import { isSizeRefusal, sizeAdvice } from '../../csi-answers.ts';
import { csiSourceOf, defaultClassOf, PROVISIONED_BY } from '../diagnosis/storage-classes.ts';
import { whyClaimWaits, whyVolumeIsKept, whyVolumeStays } from '../diagnosis/volume-steps.ts';
import { attachmentsOf, usesOnNodes, named, volumeOfClaim } from '../diagnosis/storage-state.ts';
import { messageOf, statusOf } from '../api.ts';
import { unlessGone } from '../client/errors.ts';
import { claimSpec, limitFor, ourProfile } from './claim.ts';
import { className, FS_TYPE_PARAMETER } from './csi-driver.ts';
import { bytesIn, expand } from './expansion.ts';
import { offerOf } from './offer.ts';
import { restartOwnPlugin } from './own-plugin.ts';
import { Snapshots } from './snapshots.ts';
import { isInReach } from './topology.ts';
import { restartPlugin, waitForDriver } from './drivers.ts';
import { filesByPod } from '../node-debug-pod.ts';
import type { KubernetesCluster } from '../cluster.ts';
import { keepStorageEvidence, type StorageView } from './view.ts';

const CLASS = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass' };
const NO_PROVISIONER = 'kubernetes.io/no-provisioner';
const NOT_CSI = 'not a CSI driver';

function claimNamed({ namespace }: KubernetesCluster, name: string): V1PersistentVolumeClaim {
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { namespace, name } };
}

export class KubernetesVolumes implements Volumes {
  readonly #cluster: KubernetesCluster;
  readonly #view: StorageView;
  readonly #scope: Scope;
  readonly #snapshots: Snapshots;
  /** By claim. Kept so that a volume can still be looked for after its deletion. */
  readonly #bound = new Map<string, V1PersistentVolume>();

  constructor(cluster: KubernetesCluster, view: StorageView, scope: Scope) {
    this.#cluster = cluster;
    this.#view = view;
    this.#scope = scope;
    this.#snapshots = new Snapshots(cluster, view, scope);
  }

  async registered(profile: DriverProfile): Promise<string[]> {
    const driver = driverFor(this.#cluster.deployment, profile);
    keepStorageEvidence(this.#cluster, this.#view, this.#scope);
    await waitForDriver(this.#cluster, this.#view, this.#scope, driver);
    return driver.nodes;
  }

  async create(request: VolumeRequest = {}): Promise<Volume> {
    const { own, lifetime = 'persistent', parameters, from } = request;
    if (parameters) unsupported('Kubernetes passes parameters by StorageClass, not by volume.');
    if (request.block && this.#cluster.connection.rootless)
      skip('The engine is rootless, and a raw block volume needs a loop device, which only root can set up.');
    const ours = ourProfile(request);
    if (ours) await this.registered(ours);
    const theirClass = ours ? undefined : (await this.#requireClass(own)).metadata?.name;
    if (theirClass !== undefined) await this.#requireNoFreeVolume(theirClass);
    const volume = { name: this.#scope.nextName(), request };
    if (lifetime !== 'persistent') return volume;

    const claim = claimNamed(this.#cluster, volume.name);
    // A driver may have made the source larger than was asked.
    const size = request.size ?? (from && String(await this.capacity('of' in from ? from.of : from)));
    // In a temporary cluster it goes with the cluster, which spares a dozen requests for each.
    if (!this.#cluster.connection.capabilities.temporary) this.#scope.defer(() => this.#cluster.api.remove(claim));
    await this.#cluster.api
      .apply({ ...claim, spec: claimSpec({ ...request, size }, this.#cluster.deployment, theirClass) })
      .catch((error: unknown) => {
        const message = messageOf(error);
        if (statusOf(error) === 422 && message.includes('accessModes')) unsupported(`The API server says: ${message}`);
        if (theirClass === undefined || !isSizeRefusal(message)) throw error;
        throw new Error(
          `A claim of the StorageClass ${theirClass} was refused: ${message}. ${sizeAdvice('storageClasses', theirClass)}`,
        );
      });
    // A class that is not ours may wait for its first consumer.
    if (ours && !this.#driverOf(volume).lateBinding) await this.#volumeOf(volume);
    return volume;
  }

  async offer(request: Pick<VolumeRequest, 'driver' | 'own'>): Promise<Offer> {
    const profile = ourProfile(request);
    if (profile) await this.registered(profile);
    const ours = profile && driverFor(this.#cluster.deployment, profile);
    const storageClass = await this.#requireClass(ours ? className(ours, 'ext4') : request.own);
    return offerOf(this.#cluster, this.#view, this.#scope, storageClass, ours);
  }

  async usableOn(volume: Volume): Promise<string[]> {
    const bound = await this.#volumeOf(volume);
    const { nodes: served } = await this.offer(volume.request);
    const { nodes } = await this.#view();
    return served.filter((name) => nodes.some((node) => node.metadata?.name === name && isInReach(bound, node)));
  }

  async capacity(volume: Volume): Promise<number> {
    await this.#volumeOf(volume);
    const claim = await this.#cluster.api.get<V1PersistentVolumeClaim>(claimNamed(this.#cluster, volume.name));
    return bytesIn(claim?.status?.capacity);
  }

  async expand(volume: Volume, bytes: number): Promise<Expansion> {
    return expand(this.#cluster, this.#view, this.#scope, { volume, bound: await this.#volumeOf(volume), bytes });
  }

  async snapshot(volume: Volume): Promise<Snapshot> {
    return this.#snapshots.take(volume, await this.#source(volume));
  }

  async deleteSnapshot(snapshot: Snapshot): Promise<void> {
    return this.#snapshots.delete(snapshot, (await this.#source(snapshot.of)).driver);
  }

  async declared(volume: Volume): Promise<Declaration> {
    const source = await this.#source(volume);
    if (source.driver === NOT_CSI) return source;
    // A driver that has no CSIDriver object attaches.
    const { fsGroupPolicy, attachRequired = true } =
      named((await this.#view('csiDrivers')).csiDrivers, source.driver)?.spec ?? {};
    return { ...source, fsGroupPolicy, attaches: attachRequired };
  }

  async attachedTo(volume: Volume): Promise<string[]> {
    const bound = await this.#volumeOf(volume);
    return attachmentsOf(await this.#view('attachments'), bound).map(({ spec }) => spec.nodeName);
  }

  async released(volume: Volume): Promise<void> {
    const bound = await this.#volumeOf(volume);
    const look = async (): Promise<unknown> => {
      const watched = usesOnNodes(await this.#view(), bound);
      // A watch that has missed the attachment shows none either.
      const uses = watched.length > 0 ? watched : usesOnNodes(await this.#view('attachments', 'nodes'), bound);
      return uses.length === 0 || notYet(uses.join(', '));
    };
    await this.#scope.waitFor(`the volume ${volume.name} to be detached`, look, {
      limit: limitFor(volume.request),
      diagnose: async (waitedMs) => whyVolumeStays(await this.#view(), bound, waitedMs),
    });
  }

  async delete(volume: Volume): Promise<void> {
    const { metadata } = await this.#volumeOf(volume);
    // One that somebody made by hand is theirs, and keeps its policy.
    if (metadata?.annotations?.[PROVISIONED_BY] !== undefined) {
      const header = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: metadata.name } };
      await this.#cluster.api.merge({ ...header, spec: { persistentVolumeReclaimPolicy: 'Delete' } }).catch(unlessGone);
    }
    await this.#cluster.api.remove(claimNamed(this.#cluster, volume.name));
    const look = async (): Promise<unknown> => {
      const left = named((await this.#view()).volumes, metadata?.name);
      return !left || notYet(`its PersistentVolume is ${left.status?.phase}`);
    };
    await this.#scope.waitFor(`the volume ${volume.name} to be deleted`, look, {
      limit: limitFor(volume.request),
      diagnose: async (waitedMs) => whyVolumeIsKept(await this.#view(), metadata?.name ?? '', waitedMs),
    });
  }

  async remains(volume: Volume): Promise<string[]> {
    const bound = await this.#volumeOf(volume);
    const name = bound.metadata?.name ?? '';
    const onNodes = ourProfile(volume.request)
      ? await this.#storage(volume).remains(await this.#handle(volume), name)
      : await mountsOnNodes(this.#cluster, name);
    return [...usesOnNodes(await this.#view('attachments', 'nodes'), bound), ...onNodes];
  }

  async stored(volume: Volume, file: string): Promise<string | undefined> {
    return this.#storage(volume).read(await this.#handle(volume), file);
  }

  async calls(volume: Volume): Promise<DriverCall[]> {
    return this.#storage(volume).calls(await this.#handle(volume));
  }

  async restartDriver(volume: Volume, node: string): Promise<void> {
    const { driver } = await this.#source(volume);
    if (driver === NOT_CSI) unsupported('it is not a CSI volume, so no plugin serves it on the node.');
    const deployed = this.#cluster.deployment.drivers.find((one) => driverName(one) === driver);
    return deployed
      ? restartPlugin(this.#cluster, this.#view, this.#scope, deployed, node)
      : restartOwnPlugin(this.#cluster.api, this.#view, this.#scope, driver, node);
  }

  async #source(volume: Volume): Promise<Declaration> {
    const { lifetime = 'persistent' } = volume.request;
    if (lifetime === 'inline') return { driver: driverName(this.#driverOf(volume)) };
    if (lifetime === 'persistent') {
      const bound = await this.#volumeOf(volume);
      const csi = csiSourceOf(bound);
      return { driver: csi?.driver ?? NOT_CSI, storageClass: bound.spec?.storageClassName, fsType: csi?.fsType };
    }
    // Its PersistentVolume ends with its pod, so its class has to speak for it.
    const name = claimSpec(volume.request, this.#cluster.deployment).storageClassName ?? '';
    const { provisioner = '', parameters } = (await this.#cluster.api.get<V1StorageClass>({ ...CLASS, name })) ?? {};
    return { driver: provisioner, storageClass: name, fsType: parameters?.[FS_TYPE_PARAMETER] };
  }

  /** The class of that name, or else the default one. */
  async #requireClass(name: string | undefined): Promise<V1StorageClass> {
    keepStorageEvidence(this.#cluster, this.#view, this.#scope);
    const items = await this.#cluster.api.list<V1StorageClass>(CLASS);
    if (name !== undefined) {
      const wanted = named(items, name);
      const known = items.map(({ metadata }) => metadata?.name).join(', ') || 'none';
      if (!wanted) throw new Error(`The cluster has no StorageClass ${JSON.stringify(name)}. It has: ${known}.`);
      if (wanted.provisioner !== NO_PROVISIONER) return wanted;
      throw new Error(
        `The StorageClass ${name} makes no volumes, and seatrial does not use existing PersistentVolumes.`,
      );
    }
    const found = defaultClassOf(items);
    if (!found) unsupported('The cluster has no default StorageClass.');
    if (found.provisioner === NO_PROVISIONER) {
      unsupported(`The default StorageClass, ${found.metadata?.name}, makes no volumes.`);
    }
    return found;
  }

  /** Kubernetes binds a claim to a free volume before it has a new one made, and that may hold somebody's data. */
  async #requireNoFreeVolume(storageClass: string): Promise<void> {
    const { volumes } = await this.#view();
    const free = volumes.find(({ spec }) => spec?.storageClassName === storageClass && !spec.claimRef);
    if (!free) return;
    skip(
      `a claim of the StorageClass ${storageClass} could be bound to the free PersistentVolume ${free.metadata?.name}, and seatrial does not write to existing volumes.`,
    );
  }

  async #volumeOf({ name, request }: Volume): Promise<V1PersistentVolume> {
    const bound =
      this.#bound.get(name) ??
      (await this.#scope.waitFor(
        `the claim ${name} to be bound`,
        async () => volumeOfClaim(await this.#view(), name) ?? notYet('it is Pending'),
        { limit: limitFor(request), diagnose: async (waitedMs) => whyClaimWaits(await this.#view(), name, waitedMs) },
      ));
    this.#bound.set(name, bound);
    return bound;
  }

  async #handle(volume: Volume): Promise<string> {
    const handle = (await this.#volumeOf(volume)).spec?.csi?.volumeHandle;
    if (handle === undefined) throw new Error(`${volume.name} is not a CSI volume.`);
    return handle;
  }

  #driverOf({ name, request }: Volume): Driver {
    const profile = ourProfile(request);
    if (!profile) throw new Error(`${name} is not served by a driver of ours.`);
    return driverFor(this.#cluster.deployment, profile);
  }

  #storage(volume: Volume): DriverStorage {
    const { machines, connection } = this.#cluster;
    const files = connection.capabilities.exec ? filesByShell(machines) : filesByPod(this.#cluster, this.#scope);
    return new DriverStorage(files, connection.sharedDirectory, this.#driverOf(volume));
  }
}
