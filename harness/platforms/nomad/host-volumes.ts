import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Entry } from '../../sdk/probe.ts';
import { inOrderOfUse } from '../../sdk/nodes.ts';
import { describeAnswer, isDenial, isNotFound, type Request } from './request.ts';
import { notYet, type NotYet } from '../../process/waiting.ts';
import type { Scope } from '../../sdk/scope.ts';
import { fail, skip, unsupported } from '../../sdk/verdict.ts';
import { listOf } from './objects.ts';
import { rejectHostLimit } from '../host-limits.ts';
import { isVerdict } from './diagnosis/stalls.ts';
import { unexpected } from './api.ts';
import { runOn } from '../node-command.ts';
import { newName, POLLING, type NomadCluster } from './cluster.ts';

/** The `host_volume` that a client's configuration must have for the check of static host volumes. */
const CONFIGURED = 'seatrial';

const nodeSchema = z.object({ HostVolumes: z.record(z.string(), z.object({ Path: z.string() })).nullish() });
const stubSchema = z.object({ ID: z.string(), Name: z.string(), State: z.string() });

export type Owner = Omit<Entry, 'type'>;

export interface HostVolume {
  readonly hostVolume: string;
}

export interface DynamicHostVolume extends HostVolume {
  id: string;
  path: string;
}

/** Directories of the first worker. */
export class HostVolumes {
  readonly #cluster: NomadCluster;
  readonly #scope: Scope;
  readonly #node: string;

  constructor(cluster: NomadCluster, scope: Scope) {
    this.#cluster = cluster;
    this.#scope = scope;
    this.#node = inOrderOfUse(cluster.connection.nodes).first;
  }

  /** The one in the client's configuration, after giving its directory this owner. One check at a time may use it. */
  async configured({ uid, gid, mode }: Owner): Promise<HostVolume> {
    const path = await this.#pathOf(CONFIGURED);
    if (path === undefined) skip(`The client ${this.#node} has no host_volume "${CONFIGURED}" in its configuration.`);
    await runOn(this.#cluster.machines, this.#node, ['chown', `${uid}:${gid}`, path]);
    await runOn(this.#cluster.machines, this.#node, ['chmod', mode.toString(8), path]);
    return { hostVolume: CONFIGURED };
  }

  /** Has the `mkdir` plugin make one, with the owner as its parameters. */
  async create(owner?: Owner, name = newName(this.#cluster, this.#scope)): Promise<DynamicHostVolume> {
    // The policy "write" lets a token make one, and not delete it.
    if (isDenial(await this.#cluster.api.send({ method: 'DELETE', path: `volume/host/${randomUUID()}` }))) {
      skip('The token lacks host-volume-delete, so it could not remove a dynamic host volume that it had made.');
    }
    const Parameters = owner && { uid: `${owner.uid}`, gid: `${owner.gid}`, mode: `0${owner.mode.toString(8)}` };
    const request = await this.request('create', name, { PluginID: 'mkdir', Parameters });
    const answer = await this.#cluster.api.send(request);
    const exchange = describeAnswer(request, answer);
    if (isNotFound(answer)) unsupported(`This Nomad has no dynamic host volumes: ${exchange}`);
    if (answer.status !== 200 && !(answer.resent && (await this.find(name)))) {
      if (!isVerdict(answer)) throw unexpected(request, answer);
      rejectHostLimit(answer.text);
      fail({
        key: 'host volume: cannot create',
        summary: `Nomad's mkdir plugin could not make a host volume on ${this.#node}.`,
        facts: { node: this.#node, answer: exchange },
        fix: "Make the client's host_volumes_dir writable, and see its log.",
      });
    }
    const look = async (): Promise<DynamicHostVolume | NotYet> => {
      const [stub, path] = await Promise.all([this.find(name), this.#pathOf(name)]);
      if (stub?.State !== 'ready' || path === undefined) return notYet(stub?.State ?? 'not listed');
      return { hostVolume: name, id: stub.ID, path };
    };
    return this.#scope.waitFor(`the host volume ${name} to be ready`, look, POLLING);
  }

  /** A request that makes a dynamic host volume. If one of that name exists when the scope closes, it is deleted. */
  async request(verb: 'create' | 'register', name: string, fields: object): Promise<Request> {
    const { api } = this.#cluster;
    this.#scope.defer(async () => {
      for (const { ID } of await this.#named(name)) await api.remove(`volume/host/${ID}`);
    });
    const Volume = {
      ...fields,
      Name: name,
      Namespace: api.namespace,
      NodeID: (await api.client(this.#node)).ID,
      RequestedCapabilities: [{ AccessMode: 'single-node-writer', AttachmentMode: 'file-system' }],
    };
    return { method: 'PUT', path: `volume/host/${verb}`, body: { Volume } };
  }

  /** The dynamic host volume of that name. */
  async find(name: string): Promise<z.infer<typeof stubSchema> | undefined> {
    return (await this.#named(name))[0];
  }

  /** A request that was sent twice may have made two. */
  async #named(name: string): Promise<z.infer<typeof stubSchema>[]> {
    const stubs = await this.#cluster.api.read('volumes', listOf(stubSchema), { type: 'host' });
    return stubs.filter(({ Name }) => Name === name);
  }

  async #pathOf(name: string): Promise<string | undefined> {
    const { api } = this.#cluster;
    const path = `node/${(await api.client(this.#node)).ID}`;
    this.#scope.attach('host-volumes.json', () => api.read(path, z.object({ HostVolumes: z.unknown() })));
    return (await api.read(path, nodeSchema)).HostVolumes?.[name]?.Path;
  }
}
