import { driverFor, driverName, type Driver } from '../../sdk/deployment.ts';
import { DriverStorage } from '../driver-storage.ts';
import { filesByShell, mountsOnNodes } from '../node-files.ts';
import { describeAnswer, type Answer, type Request } from './request.ts';
import { notYet } from '../../process/waiting.ts';
import { Scope, type Diagnosis, type WaitOptions } from '../../sdk/scope.ts';
import { skip, unsupported } from '../../sdk/verdict.ts';
import type { Declaration, DriverCall, DriverProfile, Expansion, Offer } from '../../sdk/volumes.ts';
import type { Snapshot, Volume, VolumeRequest, Volumes } from '../../sdk/volumes.ts';
import { isSizeRefusal, sizeAdvice } from '../csi-answers.ts';
import { claimsOn, controllersCan, pluginPath, pluginSchema, volumeSchema, type CsiVolume } from './objects.ts';
import { attachedNodes, describeAllocations, isVerdict, refusedCalls, staleClaims } from './diagnosis/stalls.ts';
import type { TimeoutName } from '../../process/timeouts.ts';
import { unexpected, type Api } from './api.ts';
import { deletedClientsOf } from './deleted-clients.ts';
import { expand } from './expansion.ts';
import { offerOf, promisesOf, reaches } from './offer.ts';
import { OwnPlugin } from './own-plugin.ts';
import { RunningPlugin } from './plugin.ts';
import { failCall, sendUntilFinal } from './plugin-calls.ts';
import { clientsInService, created, isOwn, limitFor, newName, POLLING } from './cluster.ts';
import { readPlugin, requireInService, type NomadCluster } from './cluster.ts';
import { deleteSnapshot, takeSnapshot } from './snapshots.ts';
import { ourProvider, ownProvider, ownSize, settingsOf, volumePath, volumeSpec, type Provider } from './volume-spec.ts';

async function unclaimed(api: Api, name: string, scope: Scope, options: WaitOptions): Promise<void> {
  const look = async (): Promise<unknown> => {
    const seen = await api.find(volumePath(name), volumeSchema);
    return !seen || claimsOn(seen).length === 0 || notYet(`claimed by ${describeAllocations(seen.Allocations)}`);
  };
  await scope.waitFor(`the claims on ${name} to be released`, look, options);
}

/** For a clean-up: the volume need not exist. */
export async function deleteWhenUnclaimed(api: Api, name: string, limit: TimeoutName = 'cleanUp'): Promise<void> {
  if (!(await api.exists(volumePath(name)))) return;
  await unclaimed(api, name, new Scope(), { ...POLLING, limit });
  const request: Request = { method: 'DELETE', path: `${volumePath(name)}/delete` };
  const answer = await sendUntilFinal(api, new Scope(), request, limit);
  if (answer.status !== 200 && (await api.exists(volumePath(name)))) throw unexpected(request, answer);
}

export class NomadVolumes implements Volumes {
  readonly #cluster: NomadCluster;
  readonly #scope: Scope;

  constructor(cluster: NomadCluster, scope: Scope) {
    this.#cluster = cluster;
    this.#scope = scope;
  }

  registered(profile: DriverProfile): Promise<string[]> {
    return this.#plugin({ driver: profile }).healthy();
  }

  async create(given: VolumeRequest = {}, name = newName(this.#cluster, this.#scope)): Promise<Volume> {
    const isOnlyShared =
      settingsOf(this.#cluster.deployment, given.own ?? '').accessModes?.includes('ReadWriteOnce') === false;
    const request: VolumeRequest = isOnlyShared ? { access: 'ReadWriteMany', ...given } : given;
    if ((request.lifetime ?? 'persistent') !== 'persistent')
      unsupported('A Nomad job can only name a CSI volume that exists.');
    const volume = { name, request };
    const { from } = request;
    const source = from && created(this.#cluster, from.name);
    const asked = await this.#provider(volume);
    // A plugin may have made the source larger than was asked.
    const provider = { ...asked, bytes: Math.max(asked.bytes, source?.provider.bytes ?? 0) };
    this.#scope.attach(`volume-${name}.json`, () => this.#cluster.api.dump(volumePath(name)));
    const { api, connection } = this.#cluster;
    // In a temporary cluster it goes with the cluster.
    if (!connection.capabilities.temporary) {
      this.#scope.defer(() => deleteWhenUnclaimed(api, name, isOwn(volume) ? 'volume' : 'cleanUp'));
    }
    const content = from && { ['of' in from ? 'SnapshotID' : 'CloneID']: source?.handle };
    const body = { Volumes: [{ ...volumeSpec(volume, api.namespace, provider), ...content }] };
    await this.#requireSuccess('create', volume, { method: 'PUT', path: `${volumePath(name)}/create`, body });
    const { ExternalID: handle, Capacity } = await this.#read(volume);
    this.#cluster.created.set(name, { handle, provider: { ...provider, bytes: Capacity || provider.bytes } });
    if (this.#isWitnessed(volume)) this.#scope.attach(`volume-${name}-calls.json`, () => this.calls(volume));
    return volume;
  }

  async offer(request: Pick<VolumeRequest, 'driver' | 'own'>): Promise<Offer> {
    const { deployment, connection } = this.#cluster;
    const { own } = request;
    await (own === undefined ? this.#plugin(request).healthy() : this.#own(own).rolledOut());
    const id = own ?? driverName(this.#driver(request));
    const promises = own === undefined ? promisesOf(this.#driver(request)) : settingsOf(deployment, own);
    const [plugin, clients] = await Promise.all([readPlugin(this.#cluster, id), clientsInService(this.#cluster)]);
    return offerOf(id, plugin, promises, connection.version, clients);
  }

  async usableOn(volume: Volume): Promise<string[]> {
    const seen = await this.#read(volume);
    const plugin = await readPlugin(this.#cluster, seen.PluginID);
    const clients = await clientsInService(this.#cluster);
    return clients.filter((client) => reaches(plugin, client, seen)).map(({ Name }) => Name);
  }

  /** CSI lets a plugin leave the size out. It is then the one that was asked for. */
  async capacity(volume: Volume): Promise<number> {
    return (await this.#read(volume)).Capacity || created(this.#cluster, volume.name).provider.bytes;
  }

  async expand(volume: Volume, bytes: number): Promise<Expansion> {
    await expand(this.#cluster, this.#scope, volume, bytes);
    return { finished: () => Promise.resolve() };
  }

  async snapshot(volume: Volume): Promise<Snapshot> {
    const { plugin } = created(this.#cluster, volume.name).provider;
    if (!controllersCan(await readPlugin(this.#cluster, plugin), 'SupportsCreateDeleteSnapshot')) {
      unsupported(`The plugin ${plugin} declares no snapshots.`);
    }
    return takeSnapshot(this.#cluster, this.#scope, volume);
  }

  deleteSnapshot(snapshot: Snapshot): Promise<void> {
    return deleteSnapshot(this.#cluster, this.#scope, snapshot);
  }

  async declared(volume: Volume): Promise<Declaration> {
    const { PluginID, MountOptions } = await this.#read(volume);
    const plugin = await this.#cluster.api.find(pluginPath(PluginID), pluginSchema);
    const attaches = controllersCan(plugin, 'SupportsAttachDetach');
    return { driver: PluginID, attaches, ...(MountOptions?.FSType && { fsType: MountOptions.FSType }) };
  }

  /** The nodes of the allocations that hold a claim, one for each claim. */
  async claims(volume: Volume): Promise<string[]> {
    const seen = await this.#read(volume);
    return claimsOn(seen).map((id) => seen.Allocations.find(({ ID }) => ID === id)?.NodeName ?? 'an unknown node');
  }

  /** Nomad keeps no record of attachments. Where the plugin keeps none either, a claim stands for one. */
  async attachedTo(volume: Volume): Promise<string[]> {
    if (this.#isWitnessed(volume)) return attachedNodes(await this.calls(volume));
    return (await this.declared(volume)).attaches ? [...new Set(await this.claims(volume))] : [];
  }

  async released(volume: Volume): Promise<void> {
    const diagnose = async (waitedMs: number): Promise<Diagnosis[]> => {
      const refusals = await this.refusals(volume);
      const atWork = refusals.some(({ unproven }) => unproven);
      const seen = await this.#read(volume);
      const deleted = await deletedClientsOf(this.#cluster, volume.name, seen, waitedMs);
      const diagnoses = [...staleClaims(seen, waitedMs, isOwn(volume) || atWork, deleted), ...refusals];
      if (diagnoses.some(({ certain }) => certain)) await requireInService(this.#cluster, this.nodesOf(volume));
      return diagnoses;
    };
    await unclaimed(this.#cluster.api, volume.name, this.#scope, { ...POLLING, limit: limitFor([volume]), diagnose });
  }

  async delete(volume: Volume): Promise<void> {
    // Nomad has the plugin delete the data before it looks at the claims.
    await this.released(volume);
    await this.#requireSuccess('delete', volume, { method: 'DELETE', path: `${volumePath(volume.name)}/delete` });
  }

  async remains(volume: Volume): Promise<string[]> {
    const stored = isOwn(volume)
      ? await mountsOnNodes(this.#cluster, `/${volume.name}/`)
      : await this.#storage(volume).remains(this.handle(volume), volume.name);
    const known = await this.#cluster.api.find(volumePath(volume.name), volumeSchema);
    return known ? [...stored, "Nomad's record of it"] : stored;
  }

  stored(volume: Volume, file: string): Promise<string | undefined> {
    return this.#storage(volume).read(this.handle(volume), file);
  }

  calls(volume: Volume): Promise<DriverCall[]> {
    return this.#storage(volume).calls(this.handle(volume));
  }

  /** What the plugin keeps refusing for the volume, where it keeps a record. */
  async refusals(volume: Volume): Promise<Diagnosis[]> {
    return this.#isWitnessed(volume) ? refusedCalls(await this.calls(volume)) : [];
  }

  /** Why the user's plugin does not run, where the volume is wanted on that node. */
  async pluginFailures({ request: { own } }: Volume, node: string): Promise<Diagnosis[]> {
    return own === undefined ? [] : this.#own(own).failures([await this.#cluster.api.client(node)]);
  }

  /** The chosen clients that serve the volume. */
  nodesOf({ name, request }: Volume): string[] {
    const placedOn = this.#cluster.volumeNodes.get(name);
    return placedOn === undefined ? this.#driver(request).nodes : [placedOn];
  }

  restartDriver({ request }: Volume, node: string): Promise<void> {
    return request.own === undefined ? this.#plugin(request).replace(node) : this.#own(request.own).restart(node);
  }

  handle({ name }: Volume): string {
    return created(this.#cluster, name).handle;
  }

  /** Waits until the volume's plugin is healthy. */
  async #provider({ name, request }: Volume): Promise<Provider> {
    if (request.own !== undefined) {
      const { node, topology } = await this.#own(request.own).placement();
      this.#cluster.volumeNodes.set(name, node);
      return ownProvider(this.#cluster.deployment, request.own, topology, request.size);
    }
    const driver = this.#driver(request);
    this.#scope.drivers.add(driver.program);
    await this.#plugin(request).healthy();
    return ourProvider(driver, request.size);
  }

  /** Whether its plugin keeps a record of calls that can be read. */
  #isWitnessed({ request }: Volume): boolean {
    const { exec } = this.#cluster.connection.capabilities;
    return exec && request.own === undefined && this.#driver(request).program === 'witness';
  }

  async #requireSuccess(verb: 'create' | 'delete', volume: Volume, request: Request): Promise<void> {
    const { api } = this.#cluster;
    const answer = await sendUntilFinal(api, this.#scope, request, limitFor([volume]));
    if (answer.status === 200) return;
    if (answer.resent && (await api.exists(volumePath(volume.name))) === (verb === 'create')) return;
    const { own, from } = volume.request;
    if (verb === 'delete') return this.#fail(verb, volume, request, answer);
    if (from) return this.#fail('of' in from ? 'restore' : 'clone', volume, request, answer);
    if (own !== undefined && isVerdict(answer)) this.#rejectWrongSettings(own, volume, request, answer);
    return this.#fail(verb, volume, request, answer);
  }

  /** A plugin that refuses the target's size, parameters or secrets is not at fault. */
  #rejectWrongSettings(own: string, { request: { size } }: Volume, request: Request, answer: Answer): void {
    const { deployment } = this.#cluster;
    const refusal = `it makes no volume of ${size ?? ownSize(deployment, own)}`;
    if (isSizeRefusal(answer.text)) throw new Error(`${refusal}. ${sizeAdvice('csiPlugins', own)} (${answer.text})`);
    const tookThem = [...this.#cluster.created.values()].some(({ provider }) => provider.plugin === own);
    if (tookThem || !/InvalidArgument|Unauthenticated|PermissionDenied/.test(answer.text)) return;
    const { parameters, secrets } = settingsOf(deployment, own);
    const exchange = describeAnswer(request, answer);
    if (parameters ?? secrets) throw new Error(`${refusal} with the parameters and secrets of csiPlugins: ${exchange}`);
    skip(`${refusal} without parameters or secrets, which csiPlugins can give: ${exchange}`);
  }

  #fail(verb: string, volume: Volume, request: Request, answer: Answer): Promise<never> {
    return failCall(this.#cluster, { object: 'volume', verb, request, answer, nodes: this.nodesOf(volume) });
  }

  #own(id: string): OwnPlugin {
    return new OwnPlugin(this.#cluster, this.#scope, id);
  }

  #read({ name }: Volume): Promise<CsiVolume> {
    return this.#cluster.api.read(volumePath(name), volumeSchema);
  }

  #driver({ driver = 'csi', own }: VolumeRequest): Driver {
    if (own !== undefined) skip(`seatrial does not look into the plugin ${own}.`);
    if (driver === 'cluster-default') unsupported('Nomad has no default storage: every volume names its plugin.');
    return driverFor(this.#cluster.deployment, driver);
  }

  #plugin(request: VolumeRequest): RunningPlugin {
    return new RunningPlugin(this.#cluster, this.#scope, this.#driver(request));
  }

  #storage({ request }: Volume): DriverStorage {
    const { machines, connection } = this.#cluster;
    return new DriverStorage(filesByShell(machines), connection.sharedDirectory, this.#driver(request));
  }
}
