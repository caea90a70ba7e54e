import { imageOf } from '../checks/deployment.ts';
import type { Request } from '../checks/nomad-agent.ts';
import { decodeReport, type Report } from '../checks/probe.ts';
import { notYet, type NotYet, type Scope, type Suspicion } from '../checks/scope.ts';
import { fail, failOn } from '../checks/verdict.ts';
import type { Volume } from '../checks/volumes.ts';
import { workloadWasStopped, type Workload } from '../checks/workloads.ts';
import { hasEnded, type Allocation } from '../diagnosis/nomad-objects.ts';
import { describeAllocations, placementFailures, taskFailures } from '../diagnosis/nomad-stalls.ts';
import { unplacedJob, volumeRefusal, wasStopped } from '../diagnosis/nomad-stalls.ts';
import { unexpected } from './api.ts';
import { handedOver } from './handover.ts';
import { Job } from './job.ts';
import { PROBE_TASK, probeJob, REPORT_FILE, type ProbeJob } from './probe-job.ts';
import { newName, POLLING, type NomadSite } from './site.ts';
import { NomadVolumes } from './volumes.ts';

/** A healthy mount takes less. Asking the plugin's record costs a command on the node, so it waits until then. */
const SLOW_MS = 8000;

function isRunning({ TaskStates }: Allocation): boolean {
  return TaskStates[PROBE_TASK]?.State === 'running';
}

function hasReported({ TaskStates }: Allocation): boolean {
  return TaskStates[PROBE_TASK]?.State === 'dead' && !TaskStates[PROBE_TASK].Failed;
}

/** A batch job of the probe. */
export class NomadWorkload implements Workload {
  readonly #site: NomadSite;
  readonly #scope: Scope;
  readonly #spec: ProbeJob;
  readonly #volumes: Volume[];
  readonly #job: Job;
  #submitted = false;
  /** From when it was seen to run, until it is told to go on or to stop. */
  #holding = false;

  /** `volumes` are the CSI volumes among those of `spec`. */
  static async submit(site: NomadSite, scope: Scope, spec: ProbeJob, volumes: Volume[]): Promise<NomadWorkload> {
    const job = new Job(site.api, newName(site, scope));
    job.keepEvidence(scope);
    for (const { name } of site.connection.nodes) scope.keep(`agent-${name}.log`, () => site.machines.agentLog(name));
    scope.defer(() => job.remove());
    const workload = new NomadWorkload(site, scope, spec, volumes, job);
    await workload.#submit();
    return workload;
  }

  private constructor(site: NomadSite, scope: Scope, spec: ProbeJob, volumes: Volume[], job: Job) {
    this.#site = site;
    this.#scope = scope;
    this.#spec = spec;
    this.#volumes = volumes;
    this.#job = job;
  }

  async running(): Promise<void> {
    await this.#until('run', (allocations) => this.#all(allocations, isRunning));
    this.#holding = true;
  }

  async refusal(): Promise<string | undefined> {
    const seen = await this.#until('run or be refused', async (allocations) => {
      if (this.#all(allocations, isRunning)) return { words: undefined };
      const words = allocations.length === 0 ? volumeRefusal(await this.#job.evaluations()) : undefined;
      return words !== undefined && { words };
    });
    if (seen.words !== undefined) {
      // Left blocked, it could be placed in the middle of the handover. The next wait submits it again.
      await this.#job.stop();
      this.#submitted = false;
    }
    return seen.words;
  }

  async finish(): Promise<Report> {
    const [report] = await this.reports();
    if (!report) throw new Error(`The job ${this.#job.id} has no allocation.`);
    return report;
  }

  /** Lets every allocation run its steps and end. */
  async reports(): Promise<Report[]> {
    const ended = await this.#until('finish', async (allocations) => {
      this.#holding = false;
      // Sent until it ends: a process that has only just started has no handler yet.
      if (this.#spec.held) await Promise.all(allocations.filter(isRunning).map((one) => this.#release(one)));
      return this.#all(allocations, hasReported) && allocations;
    });
    const reports = await Promise.all(ended.map((allocation) => this.#report(allocation)));
    await this.abandon();
    await this.#until('stop', (allocations) => this.#all(allocations, hasEnded));
    return reports;
  }

  async abandon(): Promise<void> {
    this.#holding = false;
    await this.#job.stop();
    this.#site.stopped.set(
      this.#job.id,
      this.#volumes.map(({ name }) => name),
    );
  }

  async #submit(): Promise<void> {
    const { api, deployment, stopped } = this.#site;
    const earlier = [...stopped]
      .filter(([, used]) => this.#volumes.some(({ name }) => used.includes(name)))
      .map(([id]) => new Job(api, id));
    await handedOver(api, this.#scope, earlier);
    await this.#job.submit(probeJob(imageOf(deployment, 'probe'), this.#spec));
    this.#submitted = true;
  }

  #all(allocations: Allocation[], test: (allocation: Allocation) => boolean): boolean {
    return allocations.length >= (this.#spec.count ?? 1) && allocations.every(test);
  }

  async #until<T>(goal: string, look: (allocations: Allocation[]) => T | false | Promise<T | false>): Promise<T> {
    if (!this.#submitted) await this.#submit();
    const what = `the job ${this.#job.id} to ${goal}`;
    const observe = async (): Promise<T | NotYet> => {
      const allocations = await this.#job.allocations();
      const failed = allocations.filter((one) => hasEnded(one) && one.ClientStatus !== 'complete');
      failOn(failed.flatMap(taskFailures));
      if (this.#holding && allocations.some((one) => wasStopped(one, PROBE_TASK))) {
        fail(workloadWasStopped(describeAllocations(allocations)));
      }
      const seen = failed.length === 0 && (await look(allocations));
      if (seen !== false) return seen;
      if (failed.length > 0 || this.#all(allocations, hasEnded)) {
        throw new Error(`Waited for ${what}, and it ended: ${describeAllocations(allocations)}`);
      }
      return notYet(describeAllocations(allocations));
    };
    return this.#scope.until(what, observe, { ...POLLING, diagnose: (waitedMs) => this.#diagnose(waitedMs) });
  }

  async #diagnose(waitedMs: number): Promise<Suspicion[]> {
    const allocations = await this.#job.allocations();
    if (allocations.length < (this.#spec.count ?? 1)) {
      const evaluations = await this.#job.evaluations();
      // Nomad does not wake a blocked evaluation when a claim is released. Its operators ask for a new one.
      if (placementFailures(evaluations).some((reason) => reason.includes('CSI'))) await this.#job.evaluate();
      return unplacedJob(evaluations, waitedMs);
    }
    if (waitedMs < SLOW_MS) return [];
    const volumes = new NomadVolumes({ ...this.#site, machines: this.#site.glimpses }, this.#scope);
    return (await Promise.all(this.#volumes.map((volume) => volumes.refusals(volume)))).flat();
  }

  /** Its answer is no verdict: the task may just have ended, or its client may still be reconnecting. */
  async #release({ ID }: Allocation): Promise<void> {
    const body = { Task: PROBE_TASK, Signal: 'SIGUSR1' };
    const request: Request = { method: 'PUT', path: `client/allocation/${ID}/signal`, body };
    const answer = await this.#site.api.send(request);
    if (answer.status === 403) throw unexpected(request, answer);
  }

  async #report({ ID, NodeName }: Allocation): Promise<Report> {
    const query = { path: REPORT_FILE };
    const encoded = await this.#site.api.require({ method: 'GET', path: `client/fs/cat/${ID}`, query });
    return decodeReport(encoded, this.#spec.steps, NodeName);
  }
}
