import { notYet, type NotYet } from '../../process/waiting.ts';
import type { Deployment } from '../../sdk/deployment.ts';
import { Scope } from '../../sdk/scope.ts';
import { describeAllocations, NODE_ID } from './diagnosis/stalls.ts';
import { allocationSchema, evaluationSchema, hasEnded, listOf, metaOf } from './objects.ts';
import type { Allocation, Client, Evaluation } from './objects.ts';
import type { Api } from './api.ts';
import { POLLING } from './cluster.ts';

/** A task group, and the name of the one node that it runs on. */
export type Group = { node: string } & Record<string, unknown>;

export interface JobSpec {
  Type: 'service' | 'batch';
  TaskGroups: Group[];
  Meta?: Record<string, string>;
}

/** What every group of ours has: next to no resources, and no second try that could hide a failure. */
const GROUP = {
  EphemeralDisk: { SizeMB: 10 },
  RestartPolicy: { Attempts: 0, Mode: 'fail' },
  ReschedulePolicy: { Attempts: 0, Unlimited: false },
};

function onOneOf(clients: Client[]): object[] {
  return [{ LTarget: NODE_ID, Operand: 'set_contains_any', RTarget: clients.map(({ ID }) => ID).join(',') }];
}

export function dockerTask(name: string, config: object, { logs, cpu = 10 }: { logs: boolean; cpu?: number }): object {
  return {
    Name: name,
    Driver: 'docker',
    Config: { network_mode: 'none', ...config },
    Resources: { CPU: cpu, MemoryMB: 128 },
    // Collecting a task's log takes two more Nomad processes.
    LogConfig: { MaxFiles: 1, MaxFileSizeMB: 1, Disabled: !logs },
  };
}

/** A job that runs nothing, and only holds its `Meta`. Nomad collects an idle batch job, and keeps a service. */
export function idleJob({ images }: Deployment, node: string, Meta: Record<string, string>): JobSpec {
  const Tasks = [dockerTask('idle', { image: images['probe'] ?? 'seatrial:unused' }, { logs: false })];
  return { Type: 'service', TaskGroups: [{ node, Name: 'idle', Count: 0, Update: { MaxParallel: 0 }, Tasks }], Meta };
}

/** `clients` has the client of each group. */
export function jobOf(id: string, spec: JobSpec, clients: Client[], run: string): object {
  const pools = [...new Set(clients.map(({ NodePool }) => NodePool))];
  return {
    Type: spec.Type,
    ID: id,
    Name: id,
    Meta: { ...metaOf(run), ...spec.Meta },
    Datacenters: [...new Set(clients.map(({ Datacenter }) => Datacenter))],
    NodePool: pools.length > 1 ? 'all' : pools[0],
    // The scheduler tries the job's constraints first, so no other node adds its own reasons to an evaluation.
    Constraints: onOneOf(clients),
    TaskGroups: spec.TaskGroups.map(({ node, ...group }) => ({
      ...GROUP,
      ...group,
      Constraints: onOneOf(clients.filter(({ Name }) => Name === node)),
    })),
  };
}

/** For the `look` of a wait. */
export function haveEnded(allocations: Allocation[]): true | NotYet {
  return allocations.every(hasEnded) || notYet(describeAllocations(allocations));
}

/** A job by its id, whether or not it has been submitted. */
export class Job {
  readonly id: string;
  readonly #api: Api;

  constructor(api: Api, id: string) {
    this.#api = api;
    this.id = id;
  }

  async submit(spec: JobSpec): Promise<void> {
    const clients = await Promise.all(spec.TaskGroups.map(({ node }) => this.#api.client(node)));
    await this.#api.require({
      method: 'PUT',
      path: 'jobs',
      body: { Job: jobOf(this.id, spec, clients, this.#api.run) },
    });
  }

  allocations(): Promise<Allocation[]> {
    return this.#api.read(`job/${this.id}/allocations`, listOf(allocationSchema));
  }

  evaluations(): Promise<Evaluation[]> {
    return this.#api.read(`job/${this.id}/evaluations`, listOf(evaluationSchema));
  }

  async evaluate(): Promise<void> {
    await this.#api.require({ method: 'PUT', path: `job/${this.id}/evaluate`, body: { JobID: this.id } });
  }

  async stop(): Promise<void> {
    await this.#api.require({ method: 'DELETE', path: `job/${this.id}` });
  }

  /** Stops it first: a claim whose allocation is purged under it waits for garbage collection. */
  async remove(): Promise<void> {
    if (!(await this.#api.exists(`job/${this.id}`))) return;
    await this.stop();
    const look = async (): Promise<unknown> => haveEnded(await this.allocations());
    await new Scope().waitFor(`the job ${this.id} to stop`, look, { ...POLLING, limit: 'cleanUp' });
    await this.#api.remove(`job/${this.id}`, { purge: 'true' });
  }

  keepEvidence(scope: Scope): void {
    scope.attach(`job-${this.id}.json`, () => this.#api.dump(`job/${this.id}`));
    scope.attach(`job-${this.id}-allocations.json`, () => this.#api.dump(`job/${this.id}/allocations`));
    scope.attach(`job-${this.id}-evaluations.json`, () => this.#api.dump(`job/${this.id}/evaluations`));
  }
}
