import { imageOf } from '../../sdk/deployment.ts';
import type { Request } from './request.ts';
import { decodeReport, STOPPED, type Report } from '../../sdk/probe.ts';
import { notYet, NotYet } from '../../process/waiting.ts';
import type { Scope, Diagnosis } from '../../sdk/scope.ts';
import { fail, failOn, Failure } from '../../sdk/verdict.ts';
import type { Volume } from '../../sdk/volumes.ts';
import { workloadWasStopped, type Workload } from '../../sdk/workloads.ts';
import { hasEnded, type Allocation } from './objects.ts';
import { describeAllocations, placementFailures, taskFailures } from './diagnosis/stalls.ts';
import { pendingSetUp, unplacedJob, volumeRefusal, wasDisplaced, wasStopped } from './diagnosis/stalls.ts';
import { limitMs } from '../../process/timeouts.ts';
import { unexpected } from './api.ts';
import { waitForUnpublish } from './unpublish.ts';
import { Job } from './job.ts';
import { PRESTART_REPORT_FILE, PROBE_TASK, probeJob, REPORT_FILE, type ProbeJob } from './probe-job.ts';
import { isOwn, limitFor, newName, POLLING, requireInService, type NomadCluster } from './cluster.ts';
import { NomadVolumes } from './volumes.ts';

type Look<T> = (allocations: Allocation[]) => T | false | Promise<T | false>;

function isRunning({ TaskStates }: Allocation): boolean {
  return TaskStates[PROBE_TASK]?.State === 'running';
}

function hasReported({ TaskStates }: Allocation): boolean {
  return TaskStates[PROBE_TASK]?.State === 'dead' && !TaskStates[PROBE_TASK].Failed;
}

/** A job that runs the probe. */
export class NomadWorkload implements Workload {
  readonly #cluster: NomadCluster;
  readonly #scope: Scope;
  readonly #spec: ProbeJob;
  readonly #volumes: Volume[];
  #job: Job;
  #submitted = false;
  /** From when it was seen to run, until it is told to go on or to stop. */
  #holding = false;

  /** `volumes` are the CSI volumes among those of `spec`. */
  static async submit(cluster: NomadCluster, scope: Scope, spec: ProbeJob, volumes: Volume[]): Promise<NomadWorkload> {
    for (const { name } of cluster.connection.nodes)
      scope.attach(`agent-${name}.log`, () => cluster.machines.agentLog(name));
    const workload = new NomadWorkload(cluster, scope, spec, volumes);
    await workload.#submit();
    return workload;
  }

  private constructor(cluster: NomadCluster, scope: Scope, spec: ProbeJob, volumes: Volume[]) {
    this.#cluster = cluster;
    this.#scope = scope;
    this.#spec = spec;
    this.#volumes = volumes;
    this.#job = this.#newJob();
  }

  async running(): Promise<void> {
    await this.#until('run', (allocations) => this.#all(allocations, isRunning));
    this.#holding = true;
  }

  /** Waits until it runs, and says what its prestart task saw. */
  async prestarted(): Promise<{ job: string; report: Report }> {
    await this.running();
    const [allocation] = await this.#job.allocations();
    if (!allocation) throw new Error(`The job ${this.#job.id} has no allocation.`);
    const report = await this.#report(allocation, PRESTART_REPORT_FILE, this.#spec.prestart?.steps);
    return { job: this.#job.id, report };
  }

  async refusal(): Promise<string | undefined> {
    const seen = await this.#until('run or be refused', async (allocations) => {
      if (this.#all(allocations, isRunning)) return { words: undefined };
      const words = allocations.length === 0 ? volumeRefusal(await this.#job.evaluations()) : undefined;
      return words !== undefined && { words };
    });
    if (seen.words !== undefined) {
      // Left blocked, it could be placed while the earlier job's volume is being unpublished. The next wait submits it again.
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
    this.#cluster.stopped.set(this.#job.id, this.#volumes);
  }

  #newJob(): Job {
    const job = new Job(this.#cluster.api, newName(this.#cluster, this.#scope));
    job.keepEvidence(this.#scope);
    this.#scope.defer(() => job.remove());
    return job;
  }

  async #submit(): Promise<void> {
    const { api, deployment, stopped } = this.#cluster;
    const earlier = [...stopped]
      .filter(([, used]) => used.some((one) => this.#volumes.some(({ name }) => name === one.name)))
      .map(([id]) => new Job(api, id));
    await waitForUnpublish(api, this.#scope, earlier, limitFor(this.#volumes));
    // Their client may be gone by the time of the next job, and could then not be asked again.
    for (const { id } of earlier) stopped.delete(id);
    await this.#job.submit(probeJob(imageOf(deployment, 'probe'), this.#spec));
    this.#submitted = true;
  }

  #all(allocations: Allocation[], test: (allocation: Allocation) => boolean): boolean {
    return allocations.length >= (this.#spec.count ?? 1) && allocations.every(test);
  }

  /**
   * Nomad fails an allocation at once when its plugin answers that it is still at work, or when the leader is lost
   * during its claim, and an ordinary job is then rescheduled. Ours never are, since that would hide other failures. So
   * for these two causes a new job is submitted.
   */
  async #until<T>(goal: string, look: Look<T>): Promise<T> {
    const limit = limitFor(this.#volumes);
    const attempt = async (): Promise<T | NotYet> => {
      const result = await this.#follow(goal, look);
      if ('seen' in result) return result.seen;
      await this.#job.stop();
      await waitForUnpublish(this.#cluster.api, this.#scope, [this.#job], limit);
      this.#job = this.#newJob();
      this.#submitted = false;
      return notYet(`Nomad gave up the allocation: ${result.pending}`);
    };
    try {
      const first = await attempt();
      if (!(first instanceof NotYet)) return first;
      const what = `the plugin to finish with ${this.#volumes.map(({ name }) => name).join(', ')}`;
      return await this.#scope.waitFor(what, attempt, { intervalMs: limitMs('nomadResubmit'), limit });
    } catch (error) {
      if (error instanceof Failure) await this.#requireClients();
      throw error;
    }
  }

  #requireClients(): Promise<void> {
    const volumes = new NomadVolumes(this.#cluster, this.#scope);
    return requireInService(this.#cluster, [this.#spec.node, ...this.#volumes.flatMap((one) => volumes.nodesOf(one))]);
  }

  async #follow<T>(goal: string, look: Look<T>): Promise<{ seen: T } | { pending: string }> {
    if (!this.#submitted) await this.#submit();
    const what = `the job ${this.#job.id} to ${goal}`;
    const observe = async (): Promise<{ seen: T } | { pending: string } | NotYet> => {
      const allocations = await this.#job.allocations();
      const failed = allocations.filter((one) => hasEnded(one) && one.ClientStatus !== 'complete');
      failOn(failed.flatMap(taskFailures));
      const [pending] = failed.map(pendingSetUp);
      if (pending !== undefined && (this.#spec.count ?? 1) === 1) return { pending };
      if (this.#holding && allocations.some((one) => wasStopped(one, PROBE_TASK))) {
        fail(workloadWasStopped(describeAllocations(allocations)));
      }
      const seen = failed.length === 0 && (await look(allocations));
      if (seen !== false) return { seen };
      if (failed.length > 0 || this.#all(allocations, hasEnded)) {
        throw new Error(`Waited for ${what}, and it ended: ${describeAllocations(allocations)}`);
      }
      return notYet(describeAllocations(allocations));
    };
    const limit = limitFor(this.#volumes);
    return this.#scope.waitFor(what, observe, { ...POLLING, limit, diagnose: (waitedMs) => this.#diagnose(waitedMs) });
  }

  async #diagnose(waitedMs: number): Promise<Diagnosis[]> {
    const allocations = await this.#job.allocations();
    if (allocations.length < (this.#spec.count ?? 1)) {
      if (waitedMs >= limitMs('nomadReport')) await this.#requireClients();
      const evaluations = await this.#job.evaluations();
      const reasons = placementFailures(evaluations);
      // Nomad does not wake a blocked evaluation when a claim is released. Its operators ask for a new one.
      if (reasons.some((reason) => reason.includes('CSI'))) await this.#job.evaluate();
      const volumes = new NomadVolumes(this.#cluster, this.#scope);
      const waiting = reasons.some((reason) => reason.includes('CSI plugin')) ? this.#volumes : [];
      const failures = (await Promise.all(waiting.map((one) => volumes.pluginFailures(one, this.#spec.node)))).flat();
      if (failures.length > 0) return failures;
      return unplacedJob(evaluations, waitedMs, this.#volumes.some(isOwn));
    }
    // Reading the plugin's record costs a command on the node.
    if (waitedMs < limitMs('nomadMount')) return [];
    const volumes = new NomadVolumes({ ...this.#cluster, machines: this.#cluster.cachedMachines }, this.#scope);
    return (await Promise.all(this.#volumes.map((volume) => volumes.refusals(volume)))).flat();
  }

  /** Its answer is no verdict: the task may just have ended, or its client may still be reconnecting. */
  async #release({ ID }: Allocation): Promise<void> {
    const body = { Task: PROBE_TASK, Signal: 'SIGUSR1' };
    const request: Request = { method: 'PUT', path: `client/allocation/${ID}/signal`, body };
    const answer = await this.#cluster.api.send(request);
    if (answer.status === 403) throw unexpected(request, answer);
  }

  async #report(allocation: Allocation, path = REPORT_FILE, steps = this.#spec.steps): Promise<Report> {
    const { ID, NodeName } = allocation;
    const query = { path };
    // A file is streamed, so trouble on the way to the client comes as the body of a success.
    const read = async (): Promise<string | NotYet> => {
      const text = await this.#cluster.api.require({ method: 'GET', path: `client/fs/cat/${ID}`, query });
      return /^[\w+/=]+$/.test(text) ? text : notYet(text);
    };
    const encoded = await this.#scope.waitFor(`the report of the allocation ${ID}`, read, POLLING);
    if (encoded !== STOPPED) return decodeReport(encoded, steps, NodeName);
    // A client that has just restarted tells the servers late, so the task can seem to run until it is let go on.
    const seen = describeAllocations([allocation]);
    if (wasDisplaced(allocation)) throw new Error(`The allocation ${ID} was taken off its node: ${seen}`);
    return fail(workloadWasStopped(seen));
  }
}
