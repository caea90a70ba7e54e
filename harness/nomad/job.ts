import { notYet, Scope } from '../checks/scope.ts';
import { describeAllocations } from '../diagnosis/nomad-stalls.ts';
import { allocationSchema, evaluationSchema, hasEnded, listOf } from '../diagnosis/nomad-objects.ts';
import type { Allocation, Evaluation } from '../diagnosis/nomad-objects.ts';
import type { Api, Request } from './api.ts';
import { CLEANING } from './site.ts';

export interface JobSpec {
  Type: 'service' | 'batch';
  TaskGroups: object[];
}

/** What every group of ours has: one node, next to no resources, and no second try that could hide a failure. */
export function groupOn(node: string): object {
  return {
    Constraints: [{ LTarget: '${node.unique.name}', Operand: '=', RTarget: node }],
    EphemeralDisk: { SizeMB: 10 },
    RestartPolicy: { Attempts: 0, Mode: 'fail' },
    ReschedulePolicy: { Attempts: 0, Unlimited: false },
  };
}

export function dockerTask(name: string, config: object, { logs }: { logs: boolean }): object {
  return {
    Name: name,
    Driver: 'docker',
    Config: { network_mode: 'none', ...config },
    Resources: { CPU: 10, MemoryMB: 128 },
    // Collecting a task's log takes two more Nomad processes.
    LogConfig: { MaxFiles: 1, MaxFileSizeMB: 1, Disabled: !logs },
  };
}

/** A job by its id, whether or not it has been submitted. */
export class Job {
  readonly id: string;
  readonly #api: Api;

  constructor(api: Api, id: string) {
    this.#api = api;
    this.id = id;
  }

  /** The request that submits it. */
  async submission(spec: JobSpec): Promise<Request> {
    // Before 1.5 a datacenter cannot be a wildcard.
    const Datacenters = [...new Set((await this.#api.clients()).map(({ Datacenter }) => Datacenter))];
    const Meta = { 'managed-by': 'seatrial' };
    return { method: 'PUT', path: 'jobs', body: { Job: { ...spec, ID: this.id, Name: this.id, Datacenters, Meta } } };
  }

  async submit(spec: JobSpec): Promise<void> {
    await this.#api.require(await this.submission(spec));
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
    if ((await this.#api.dump(`job/${this.id}`)) === undefined) return;
    await this.stop();
    const ended = async (): Promise<unknown> => {
      const allocations = await this.allocations();
      return allocations.every(hasEnded) || notYet(describeAllocations(allocations));
    };
    await new Scope().until(`the job ${this.id} to stop`, ended, CLEANING);
    await this.#api.require({ method: 'DELETE', path: `job/${this.id}`, query: { purge: 'true' } });
  }

  keepEvidence(scope: Scope): void {
    scope.keep(`job-${this.id}.json`, () => this.#api.dump(`job/${this.id}`));
    scope.keep(`job-${this.id}-allocations.json`, () => this.#api.dump(`job/${this.id}/allocations`));
    scope.keep(`job-${this.id}-evaluations.json`, () => this.#api.dump(`job/${this.id}/evaluations`));
  }
}
