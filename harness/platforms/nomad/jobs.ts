import { inOrderOfUse } from '../../sdk/nodes.ts';
import type { Report, Step } from '../../sdk/probe.ts';
import type { Scope } from '../../sdk/scope.ts';
import { skip } from '../../sdk/verdict.ts';
import type { DriverProfile, Volume } from '../../sdk/volumes.ts';
import { newName, nodeFor, type NomadCluster } from './cluster.ts';
import { ownerIsUnmapped } from './diagnosis/remapping.ts';
import type { HostVolume } from './host-volumes.ts';
import { addRemappedClient, type RemappedClient } from './remapped-client.ts';
import { groupVolume, type GroupVolume } from './volume-spec.ts';
import { NomadVolumes } from './volumes.ts';
import { NomadWorkload } from './workload.ts';

export interface JobRequest {
  /** The steps' paths call it `data`. */
  volume: Volume | HostVolume;
  steps: Record<string, Step>;
  user: number;
  /** The primary group. Default: the same number as the user. */
  group?: number;
  /** The steps of a task that runs first, as root. */
  prestart?: Record<string, Step>;
  /** Default: `nodes.first`. */
  node?: string;
}

/** What a Nomad job can ask for beyond `Workloads`. */
export class Jobs {
  readonly #cluster: NomadCluster;
  readonly #scope: Scope;
  readonly #volumes: NomadVolumes;

  constructor(cluster: NomadCluster, scope: Scope) {
    this.#cluster = cluster;
    this.#scope = scope;
    this.#volumes = new NomadVolumes(cluster, scope);
  }

  async run({ volume, prestart, node, ...task }: JobRequest): Promise<Report> {
    const cluster = this.#cluster;
    const used = 'hostVolume' in volume ? [] : [volume];
    const data: GroupVolume =
      'hostVolume' in volume ? { Type: 'host', Source: volume.hostVolume } : groupVolume({ volume });
    const before = prestart && { steps: prestart, user: cluster.deployment.prestartUser };
    const spec = { ...task, node: node ?? nodeFor(cluster, used), volumes: { data }, prestart: before };
    const report = await (await NomadWorkload.submit(cluster, this.#scope, spec, used)).finish();
    if (cluster.connection.nodes.some(({ name }) => name === spec.node) && ownerIsUnmapped(report, task.steps)) {
      skip(
        `The Docker daemon of ${spec.node} remaps users (userns-remap), so a task can neither see nor change ` +
          "the volume's owner. There a volume must be made with the task's id on the host.",
      );
    }
    return report;
  }

  /** The nodes of the allocations that hold a claim on the volume, one for each claim. */
  claims(volume: Volume): Promise<string[]> {
    return this.#volumes.claims(volume);
  }

  /** Makes witness volumes `name[0]`, `name[1]`…, and runs the steps as root in a group of that many with `per_alloc`. */
  async runPerAllocation(
    count: number,
    steps: Record<string, Step>,
  ): Promise<{ volumes: Volume[]; reports: Report[] }> {
    const name = newName(this.#cluster, this.#scope);
    const request = { driver: 'witness' } as const;
    const volumes = await Promise.all(
      Array.from({ length: count }, (_, at) => this.#volumes.create(request, `${name}[${at}]`)),
    );
    const data = { ...groupVolume({ volume: { name, request } }), PerAlloc: true };
    // Nomad miscounts the volumes of a node with such a group, and the first node's limit is under test.
    const node = inOrderOfUse(this.#cluster.connection.nodes).second;
    const spec = { node, volumes: { data }, steps, user: 0, count, hostUsers: true };
    const workload = await NomadWorkload.submit(this.#cluster, this.#scope, spec, volumes);
    return { volumes, reports: await workload.reports() };
  }

  /** Adds a client whose Docker daemon remaps users, with the driver on it. Disruptive. */
  addRemappedClient(driver: DriverProfile): Promise<RemappedClient> {
    return addRemappedClient(this.#cluster, this.#scope, driver);
  }
}
