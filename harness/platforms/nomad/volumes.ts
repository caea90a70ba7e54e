import { driverFor, type Driver } from '../../sdk/deployment.ts';
import { DriverStorage } from '../driver-storage.ts';
import { filesByShell } from '../node-files.ts';
import { describeAnswer, type Answer, type Request } from './request.ts';
import { notYet, type NotYet } from '../../process/waiting.ts';
import { Scope, type Diagnosis, type WaitOptions } from '../../sdk/scope.ts';
import { fail, skip, unsupported } from '../../sdk/verdict.ts';
import type { Declaration, DriverCall, DriverProfile, Volume, VolumeRequest, Volumes } from '../../sdk/volumes.ts';
import { isPending, isSizeRefusal, sizeAdvice } from '../csi-answers.ts';
import { rejectHostLimit } from '../host-limits.ts';
import { claimsOn, controllersCan, pluginSchema, volumeSchema, type CsiVolume } from './objects.ts';
import { attachedNodes, describeAllocations, isVerdict, refusedCalls, staleClaims } from './diagnosis/stalls.ts';
import type { TimeoutName } from '../../process/timeouts.ts';
import { unexpected, type Api } from './api.ts';
import { placementOf } from './own-plugin.ts';
import { pluginPath, RunningPlugin } from './plugin.ts';
import { isOwn, limitFor, newName, POLLING, requireInService, type NomadCluster } from './cluster.ts';
import { ourProvider, ownProvider, ownSize, volumePath, volumeSpec, type Provider } from './volume-spec.ts';

async function unclaimed(api: Api, name: string, scope: Scope, options: WaitOptions): Promise<void> {
  const look = async (): Promise<unknown> => {
    const seen = await api.find(volumePath(name), volumeSchema);
    return !seen || claimsOn(seen).length === 0 || notYet(`claimed by ${describeAllocations(seen.Allocations)}`);
  };
  await scope.waitFor(`the claims on ${name} to be released`, look, options);
}

/** Nomad passes a plugin's "still at work" on to its caller. CSI has the caller ask again, until there is a result. */
function sendUntilFinal(api: Api, scope: Scope, request: Request, limit: TimeoutName): Promise<Answer> {
  let resent = false;
  const ask = async (): Promise<Answer | NotYet> => {
    const answer = await api.send({ ...request, limit });
    const result = { ...answer, resent: resent || answer.resent === true };
    resent = true;
    return answer.status === 500 && isPending(answer.text) ? notYet(answer.text) : result;
  };
  const what = `the plugin to finish ${request.method} /v1/${request.path}`;
  return scope.waitFor(what, ask, { intervalMs: 4 * POLLING.intervalMs, limit });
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

  async create(request: VolumeRequest = {}, name = newName(this.#cluster, this.#scope)): Promise<Volume> {
    if ((request.lifetime ?? 'persistent') !== 'persistent')
      unsupported('A Nomad job can only name a CSI volume that exists.');
    const volume = { name, request };
    const provider = await this.#provider(volume);
    this.#scope.attach(`volume-${name}.json`, () => this.#cluster.api.dump(volumePath(name)));
    const { api, connection } = this.#cluster;
    // In a temporary cluster it goes with the cluster.
    if (!connection.capabilities.temporary) {
      this.#scope.defer(() => deleteWhenUnclaimed(api, name, isOwn(volume) ? 'volume' : 'cleanUp'));
    }
    const body = { Volumes: [volumeSpec(volume, this.#cluster.api.namespace, provider)] };
    await this.#requireSuccess('create', volume, { method: 'PUT', path: `${volumePath(name)}/create`, body });
    this.#cluster.handles.set(name, (await this.#read(volume)).ExternalID);
    if (this.#isWitnessed(volume)) this.#scope.attach(`volume-${name}-calls.json`, () => this.calls(volume));
    return volume;
  }

  offer(): never {
    unsupported('seatrial does not read what a Nomad plugin offers.');
  }

  async usableOn(volume: Volume): Promise<string[]> {
    return this.nodesOf(volume);
  }

  capacity(): never {
    unsupported('seatrial does not read the size of a Nomad volume.');
  }

  expand(): never {
    unsupported('seatrial does not expand Nomad volumes.');
  }

  snapshot(): never {
    unsupported('seatrial takes no snapshots on Nomad.');
  }

  deleteSnapshot(): never {
    unsupported('seatrial takes no snapshots on Nomad.');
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
      const diagnoses = [...staleClaims(await this.#read(volume), waitedMs, isOwn(volume) || atWork), ...refusals];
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
    const stored = await this.#storage(volume).remains(this.handle(volume), volume.name);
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

  /** The chosen clients that serve the volume. */
  nodesOf({ name, request }: Volume): string[] {
    const placedOn = this.#cluster.volumeNodes.get(name);
    return placedOn === undefined ? this.#driver(request).nodes : [placedOn];
  }

  restartDriver(volume: Volume, node: string): Promise<void> {
    return this.#plugin(volume.request).replace(node);
  }

  handle({ name }: Volume): string {
    const handle = this.#cluster.handles.get(name);
    if (handle === undefined) throw new Error(`The volume ${name} was not made by volumes.create.`);
    return handle;
  }

  /** Waits until the volume's plugin is healthy. */
  async #provider({ name, request }: Volume): Promise<Provider> {
    if (request.own !== undefined) {
      const { node, topology } = await placementOf(this.#cluster, this.#scope, request.own);
      this.#cluster.volumeNodes.set(name, node);
      return ownProvider(request.own, topology, request.size ?? ownSize(this.#cluster.deployment, request.own));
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
    const { api, deployment } = this.#cluster;
    const answer = await sendUntilFinal(api, this.#scope, request, limitFor([volume]));
    if (answer.status === 200) return;
    if (answer.resent && (await api.exists(volumePath(volume.name))) === (verb === 'create')) return;
    if (!isVerdict(answer)) throw unexpected(request, answer);
    const { own } = volume.request;
    if (verb === 'create' && own !== undefined) {
      const refusal = `it makes no volume of ${volume.request.size ?? ownSize(deployment, own)}`;
      if (isSizeRefusal(answer.text)) throw new Error(`${refusal}. ${sizeAdvice('csiPlugins', own)} (${answer.text})`);
      if (/InvalidArgument|Unauthenticated/.test(answer.text)) {
        skip(`${refusal} without parameters or secrets: ${describeAnswer(request, answer)}`);
      }
    }
    rejectHostLimit(answer.text);
    await requireInService(this.#cluster, this.nodesOf(volume));
    fail({
      key: `volume: cannot ${verb}`,
      summary: `Nomad could not ${verb} a volume of a healthy plugin.`,
      facts: { answer: describeAnswer(request, answer), see: "the plugin's log and the server's in the evidence" },
    });
  }

  #read({ name }: Volume): Promise<CsiVolume> {
    return this.#cluster.api.read(volumePath(name), volumeSchema);
  }

  #driver({ driver = 'csi', own }: VolumeRequest): Driver {
    if (own !== undefined) skip(`seatrial does not look into the plugin ${own}, or restart it.`);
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
