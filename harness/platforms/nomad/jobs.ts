import { z } from 'zod';
import { driverFor } from '../../sdk/deployment.ts';
import { succeeded, type Report, type Step } from '../../sdk/probe.ts';
import type { Scope } from '../../sdk/scope.ts';
import { skip, unsupported } from '../../sdk/verdict.ts';
import type { DriverProfile, Volume } from '../../sdk/volumes.ts';
import { newName, nodeFor, type NomadCluster } from './cluster.ts';
import { ownerIsUnmapped } from './diagnosis/remapping.ts';
import type { HostVolume } from './host-volumes.ts';
import { PRESTART_TASK, PROBE_GROUP, PROBE_TASK } from './probe-job.ts';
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

export interface HoldRequest {
  /** By the name that the steps' paths begin with. One that is named `…[0]` is mounted through `per_alloc`. */
  mounts: Record<string, Volume | HostVolume>;
  /** Run as root before the hold begins. */
  before: Record<string, Step>;
  /** Run as root when it ends, through mounts that were there all along. */
  after: Record<string, Step>;
  /** Default: `nodes.first`. */
  node?: string;
}

/** An allocation that runs, with its volumes mounted. */
export interface Holder {
  before: Report;
  /** Runs the steps `after`, and stops the job. */
  finish(): Promise<Report>;
}

/** A task of an allocation that runs. */
export interface IdentifiedTask {
  job: string;
  group: string;
  task: string;
  /** Another task of the group. */
  sibling: string;
  /** Its workload identity, which is a secret. */
  token: string;
  /** Waits until the allocation has ended. */
  end(): Promise<unknown>;
}

const WITNESS = { driver: 'witness' } as const;
const FIRST_INDEX = /\[0\]$/;
const identitiesSchema = z.object({
  TaskGroups: z.array(z.object({ Tasks: z.array(z.object({ Identity: z.unknown().optional() })) })),
});

function requestFor(volume: Volume | HostVolume): GroupVolume {
  const request: GroupVolume =
    'hostVolume' in volume ? { Type: 'host', Source: volume.hostVolume } : groupVolume({ volume });
  if (!FIRST_INDEX.test(request.Source)) return request;
  return { ...request, Source: request.Source.replace(FIRST_INDEX, ''), PerAlloc: true };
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
    const data = requestFor(volume);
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

  /** Starts an allocation that keeps the volumes in use until it is told to finish. */
  async hold({ mounts, before, after, node }: HoldRequest): Promise<Holder> {
    const used = Object.values(mounts).filter((volume) => 'request' in volume);
    const volumes = Object.fromEntries(Object.entries(mounts).map(([name, volume]) => [name, requestFor(volume)]));
    const tasks = { steps: after, user: 0, prestart: { steps: before, user: 0 }, held: true, hostUsers: true };
    const spec = { ...tasks, volumes, node: node ?? nodeFor(this.#cluster, used) };
    const workload = await NomadWorkload.submit(this.#cluster, this.#scope, spec, used);
    return { before: (await workload.prestarted()).report, finish: () => workload.finish() };
  }

  /** Starts an allocation with no volume, and has one of its tasks hand over its workload identity. */
  async identifiedTask(): Promise<IdentifiedTask> {
    const cluster = this.#cluster;
    const prestart = {
      steps: { token: { op: 'read', path: 'secrets/nomad_token' } as const },
      user: 0,
      identity: true,
    };
    const spec = { node: nodeFor(cluster, []), volumes: {}, steps: {}, user: 0, held: true, prestart };
    const workload = await NomadWorkload.submit(cluster, this.#scope, spec, []);
    const { job, report } = await workload.prestarted();
    const { TaskGroups } = await cluster.api.read(`job/${job}`, identitiesSchema);
    if (!TaskGroups.some(({ Tasks }) => Tasks.some(({ Identity }) => Identity))) {
      unsupported("This Nomad gives a task no workload identity: it dropped the job's identity block.");
    }
    const token = succeeded(report, 'token').content?.trim() ?? '';
    const end = (): Promise<unknown> => workload.finish();
    return { job, group: PROBE_GROUP, task: PRESTART_TASK, sibling: PROBE_TASK, token, end };
  }

  /** The nodes of the allocations that hold a claim on the volume, one for each claim. */
  claims(volume: Volume): Promise<string[]> {
    return this.#volumes.claims(volume);
  }

  /**
   * Where a group with `per_alloc` CSI volumes runs. Nomad miscounts the volumes of such a node, and the first node's
   * limit is under test. So it is another one, if witness runs on another.
   */
  perAllocationNode(): string {
    return driverFor(this.#cluster.deployment, 'witness').nodes[0] ?? nodeFor(this.#cluster, []);
  }

  /** Makes witness volumes `name[0]`, `name[1]`…. */
  createPerAllocation(count: number, name = newName(this.#cluster, this.#scope)): Promise<Volume[]> {
    return Promise.all(Array.from({ length: count }, (_, at) => this.#volumes.create(WITNESS, `${name}[${at}]`)));
  }

  /** Makes such volumes, and runs the steps as root in a group of that many with `per_alloc`. */
  async runPerAllocation(
    count: number,
    steps: Record<string, Step>,
  ): Promise<{ volumes: Volume[]; reports: Report[] }> {
    const name = newName(this.#cluster, this.#scope);
    const volumes = await this.createPerAllocation(count, name);
    const data = requestFor({ name: `${name}[0]`, request: WITNESS });
    const node = this.perAllocationNode();
    const spec = { node, volumes: { data }, steps, user: 0, count, hostUsers: true };
    const workload = await NomadWorkload.submit(this.#cluster, this.#scope, spec, volumes);
    return { volumes, reports: await workload.reports() };
  }

  /** Adds a client whose Docker daemon remaps users, with the driver on it. Disruptive. */
  addRemappedClient(driver: DriverProfile): Promise<RemappedClient> {
    return addRemappedClient(this.#cluster, this.#scope, driver);
  }
}
