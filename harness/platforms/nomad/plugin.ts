import { driverName, stateDirectory, type Driver } from '../../sdk/deployment.ts';
import { notYet, type NotYet } from '../../process/waiting.ts';
import { uniqueName, type Scope, type Diagnosis } from '../../sdk/scope.ts';
import { failOn, skip } from '../../sdk/verdict.ts';
import { hasEnded, PLUGIN_TASK, pluginPath, pluginSchema, type Allocation, type Plugin } from './objects.ts';
import { describeAllocations, healthyNodes, taskFailures, unhealthyPlugin, unplacedJob } from './diagnosis/stalls.ts';
import { limitMs } from '../../process/timeouts.ts';
import { haveEnded, Job } from './job.ts';
import { pluginJob, pluginJobId } from './plugin-job.ts';
import { POLLING, requireInService, type NomadCluster } from './cluster.ts';

const MOST_LATE_STARTS = 3;

/** Nomad gives a new plugin one second to tell its name, which a busy node can miss. */
function answeredTooLate({ TaskStates }: Allocation): boolean {
  const events = TaskStates[PLUGIN_TASK]?.Events ?? [];
  return events.some(({ DisplayMessage }) => /failed to register: .*DeadlineExceeded/.test(DisplayMessage));
}

/** One of our drivers, as Nomad runs it. */
export class RunningPlugin {
  readonly #cluster: NomadCluster;
  readonly #scope: Scope;
  readonly #driver: Driver;
  readonly #job: Job;
  readonly #path: string;

  constructor(
    cluster: NomadCluster,
    scope: Scope,
    driver: Driver,
    job = new Job(cluster.api, pluginJobId(cluster.prefix, driver)),
  ) {
    this.#cluster = cluster;
    this.#scope = scope;
    this.#driver = driver;
    this.#job = job;
    this.#path = pluginPath(driverName(driver));
  }

  /** Waits for a healthy controller, and a healthy instance on each of the driver's nodes. Returns those nodes. */
  healthy(): Promise<string[]> {
    this.#keepEvidence();
    const what = `the plugin ${driverName(this.#driver)} to be healthy`;
    const look = async (): Promise<string[] | NotYet> => {
      const [plugin, all] = await Promise.all([this.#read(), this.#job.allocations()]);
      const allocations = all.filter(({ DesiredStatus }) => DesiredStatus === 'run');
      const failed = allocations.filter(hasEnded);
      const { exclusive } = this.#cluster.connection.capabilities;
      if (!exclusive && describeAllocations(failed).includes('volumes are not enabled')) {
        // Off is Nomad's default, and other plugins do without.
        skip("seatrial's plugin keeps its volumes on the node, which takes volumes { enabled = true } for Docker.");
      }
      if (await this.#replacesLateStarts(failed, all)) return notYet(describeAllocations(failed));
      if (failed.length > 0) await requireInService(this.#cluster, this.#driver.nodes);
      failOn(failed.flatMap(taskFailures));
      if (failed.length > 0) throw new Error(`Waited for ${what}, and it ended: ${describeAllocations(failed)}`);
      const nodes = healthyNodes(plugin, allocations);
      const controlled = Object.values(plugin?.Controllers ?? {}).some(({ Healthy }) => Healthy);
      if (controlled && this.#driver.nodes.every((node) => nodes.includes(node))) return nodes;
      return notYet(`healthy on ${nodes.join(', ') || 'no node'}; ${describeAllocations(allocations)}`);
    };
    return this.#scope.waitFor(what, look, {
      intervalMs: 2 * POLLING.intervalMs,
      diagnose: (ms) => this.#diagnose(ms),
    });
  }

  /** Has Nomad replace the allocation. A restarted task would not register again, so nothing would show it is back. */
  async replace(node: string): Promise<void> {
    const old = (await this.#job.allocations()).find((one) => one.NodeName === node && !hasEnded(one));
    if (!old) throw new Error(`The plugin ${driverName(this.#driver)} does not run on ${node}.`);
    await this.#cluster.api.require({ method: 'PUT', path: `allocation/${old.ID}/stop` });
    const ended = async (): Promise<unknown> =>
      haveEnded((await this.#job.allocations()).filter(({ ID }) => ID === old.ID));
    await this.#scope.waitFor(`the plugin on ${node} to stop`, ended, POLLING);
    await this.healthy();
  }

  async replaceAfterReboot(node: string): Promise<void> {
    const old = (await this.#job.allocations()).filter(({ NodeName }) => NodeName === node).map(({ ID }) => ID);
    await this.#change((each) => (each === node ? { boot: uniqueName() } : undefined));
    const replaced = async (): Promise<unknown> => {
      const left = (await this.#job.allocations()).filter((one) => old.includes(one.ID) && one.DesiredStatus === 'run');
      return left.length === 0 || notYet(describeAllocations(left));
    };
    await this.#scope.waitFor(`the plugin on ${node} to be replaced`, replaced, POLLING);
    // One with no profile is a fault's or a control's, and may never have been healthy.
    if (this.#driver.profiles.length > 0) await this.healthy();
  }

  /** Our jobs are never restarted or rescheduled, but Nomad does replace the allocation of a group that has changed. */
  async #change(metaOn: (node: string) => Record<string, string> | undefined): Promise<void> {
    const { deployment, connection } = this.#cluster;
    const spec = pluginJob(deployment, this.#driver, stateDirectory(connection.sharedDirectory, this.#driver));
    const TaskGroups = spec.TaskGroups.map((group) => ({ ...group, Meta: metaOn(group.node) }));
    await this.#job.submit({ ...spec, TaskGroups });
  }

  /** A real plugin's job would be restarted. Every check that waits submits the same change, so it is made once. */
  async #replacesLateStarts(failed: Allocation[], all: Allocation[]): Promise<boolean> {
    const late = all.filter(answeredTooLate);
    const isMainJob = this.#job.id === pluginJobId(this.#cluster.prefix, this.#driver);
    if (!isMainJob || failed.length === 0 || !failed.every(answeredTooLate) || late.length > MOST_LATE_STARTS)
      return false;
    await this.#change((node) => {
      const ids = late.filter(({ NodeName }) => NodeName === node).map(({ ID }) => ID);
      return ids.length > 0 ? { replaces: ids.toSorted().join() } : undefined;
    });
    return true;
  }

  #read(): Promise<Plugin | undefined> {
    return this.#cluster.api.find(this.#path, pluginSchema);
  }

  async #diagnose(waitedMs: number): Promise<Diagnosis[]> {
    if (waitedMs >= limitMs('nomadReport')) await requireInService(this.#cluster, this.#driver.nodes);
    const placed = (await this.#job.allocations()).filter((one) => !hasEnded(one)).length >= this.#driver.nodes.length;
    return placed
      ? unhealthyPlugin(await this.#read(), waitedMs)
      : unplacedJob(await this.#job.evaluations(), waitedMs);
  }

  #keepEvidence(): void {
    const { api, machines, connection } = this.#cluster;
    this.#job.keepEvidence(this.#scope);
    this.#scope.attach(`plugin-${this.#driver.id}.json`, () => api.dump(this.#path));
    this.#scope.attach(`plugin-${this.#driver.id}.log`, async () => {
      const logs = (await this.#job.allocations()).map(async ({ ID, NodeName }) => {
        const query = { task: PLUGIN_TASK, type: 'stderr', plain: 'true', origin: 'end', offset: '20000' };
        const { text } = await api.send({ method: 'GET', path: `client/fs/logs/${ID}`, query });
        return `--- ${ID} on ${NodeName}\n${text}\n`;
      });
      return (await Promise.all(logs)).join('');
    });
    for (const { name } of connection.nodes) this.#scope.attach(`agent-${name}.log`, () => machines.agentLog(name));
  }
}
