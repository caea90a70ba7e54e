import { readManifests, type ManifestFile } from '../config/manifests.ts';
import { Origin } from '../config/origin.ts';
import type { Chart } from '../config/target.ts';
import { surveyWorkloads, workloadsIn, type Survey } from '../platforms/kubernetes/add-ons/survey.ts';
import type { Api } from '../platforms/kubernetes/api.ts';
import { cannotStart, describeWorkload, isDecided, titleOfWorkload } from '../platforms/workload-state.ts';
import { lastLines, together, type Finished } from '../process/command.ts';
import { atMostEvery, notYet, waitFor, type NotYet, type Pending } from '../process/waiting.ts';
import { isAmong, type AddOn } from '../sdk/add-ons.ts';
import { Release } from './charts.ts';
import type { Infrastructure } from './infrastructure.ts';

const APPLY = ['apply', '--server-side', '--force-conflicts', '--filename=-'];

/** Other objects cannot be made before these. */
const FIRST = ['CustomResourceDefinition', 'Namespace'];

/** The files in their order, after the definitions and namespaces that are in any of them. */
export function inOrderOfApplying(files: ManifestFile[]): ManifestFile[] {
  return [true, false]
    .flatMap((first) =>
      files.map(({ path, objects }) => ({
        path,
        objects: objects.filter(({ kind }) => FIRST.includes(kind) === first),
      })),
    )
    .filter(({ objects }) => objects.length > 0);
}

const STARTING =
  /connection refused|was refused|unable to handle the request|ServiceUnavailable|(apiserver|runtime core) not ready|failed calling webhook|serviceaccount "default" not found|namespaces "(default|kube-[a-z-]+)" not found|i\/o timeout|handshake timeout|request timed out/i;

/** Whether kubectl's complaint ends by itself: the API server, a webhook or a new definition is not served yet. */
export function isTransient(complaint: string, files: ManifestFile[]): boolean {
  const defined = JSON.stringify(files.flatMap(({ objects }) => objects.filter(({ kind }) => kind === FIRST[0])));
  const unknown = [...complaint.matchAll(/no matches for kind ("\w+") in version "[^"]*\/([^"]+)"/g)];
  if (unknown.length === 0) return STARTING.test(complaint);
  return unknown.every(([, kind, version]) => defined.includes(`"kind":${kind}`) && defined.includes(`"${version}"`));
}

/** What a manifest may lack until a chart has brought it. */
const OF_A_CHART = /no matches for kind|namespaces "[^"]+" not found/;
const WEBHOOK = /failed calling webhook/;
const FAILED_HOOK = /failed (pre|post)-install: .*\b(job|pod)\b.*fail/is;

/** Puts the target's manifests and charts into a cluster. It waits for no workload, unless a hook or a webhook does. */
export class AddOnInstallation {
  readonly addOns: AddOn[] = [];
  /** What it is doing, or what holds it up. */
  doing = "the add-ons' installation has begun";
  readonly #infra: Infrastructure;
  readonly #api: Api;
  readonly #kubeconfig: { here: string; onNode: string };
  readonly #signal: AbortSignal;
  readonly #files: ManifestFile[];

  constructor(infra: Infrastructure, api: Api, kubeconfig: { here: string; onNode: string }, signal: AbortSignal) {
    this.#infra = infra;
    this.#api = api;
    this.#kubeconfig = kubeconfig;
    this.#signal = signal;
    this.#files = infra.target.manifests.flatMap((path) => readManifests(path, Origin.of('manifests')));
  }

  async run(): Promise<void> {
    const { charts } = this.#infra.target;
    const postponed: ManifestFile[] = [];
    for (const file of inOrderOfApplying(this.#files)) {
      if (!(await this.#apply(file, charts.length > 0))) postponed.push(file);
    }
    for (const chart of charts) await this.#install(chart);
    for (const file of postponed) await this.#apply(file, false);
  }

  /** Of the add-ons so far. An API that is not served yet shows nothing. */
  survey(): Promise<Survey | undefined> {
    const workloads = this.addOns.flatMap((addOn) => addOn.workloads);
    const machines = this.#infra.nodes.map(({ name }) => name);
    return surveyWorkloads(this.#api, workloads, machines).catch(() => undefined);
  }

  #record(source: string): AddOn {
    const addOn = this.addOns.find((one) => one.source === source) ?? { source, workloads: [] };
    if (!this.addOns.includes(addOn)) this.addOns.push(addOn);
    return addOn;
  }

  /** Gives the add-on up, where the webhook that it waits for may be a workload that cannot start. */
  async #retryOrGiveUp(addOn: AddOn, complaint: string): Promise<true | NotYet> {
    const { own = [] } = (WEBHOOK.test(complaint) && (await this.survey())) || {};
    if (!own.some(cannotStart) || !isDecided(own)) return notYet((this.doing = complaint));
    addOn.unfinished = complaint;
    return true;
  }

  #needsAnUnfinishedAddOn(complaint: string): boolean {
    return OF_A_CHART.test(complaint) && this.addOns.some(({ unfinished }) => unfinished !== undefined);
  }

  #waitFor<T>(what: string, look: () => Promise<T>): Promise<Exclude<T, Pending>> {
    return waitFor(what, look, { limit: 'clusterStart', signal: this.#signal, intervalMs: 500 });
  }

  /**
   * Returns false if it is to be applied again after the charts. The node's own kubectl does it: the client library would
   * drop the fields that it does not know.
   */
  async #apply({ path, objects }: ManifestFile, hasChartsAhead: boolean): Promise<boolean> {
    const addOn = this.#record(path);
    addOn.workloads = workloadsIn(objects, 'default');
    const kubectl = ['kubectl', `--kubeconfig=${this.#kubeconfig.onNode}`, ...APPLY];
    const input = objects.map((object) => JSON.stringify(object)).join('\n');
    const controlPlane = this.#infra.containerOf(this.#infra.controlPlane);
    const outcome = await this.#waitFor(`${path} to be applied`, async () => {
      const { stderr, failure } = await controlPlane.exec(kubectl, { input, limit: 'nodeCommand' });
      if (failure === '') return true;
      const complaint = `${path} could not be applied: ${lastLines(stderr || failure, 10).slice(0, 2000)}`;
      if (isTransient(stderr, this.#files)) return this.#retryOrGiveUp(addOn, complaint);
      if (hasChartsAhead && OF_A_CHART.test(stderr)) return 'later';
      if (!this.#needsAnUnfinishedAddOn(stderr)) throw new Error(complaint);
      addOn.unfinished = complaint;
      return true;
    });
    return outcome === true;
  }

  async #install(chart: Chart): Promise<void> {
    const addOn: AddOn = { source: chart.chart, workloads: [] };
    this.addOns.push(addOn);
    const release = new Release(chart, this.#infra.helm, this.#kubeconfig.here);
    await this.#waitFor(`${chart.chart} to be installed`, async () => {
      this.doing = `helm is installing ${chart.chart}`;
      const { stderr, failure } = await this.#runHelm(release, addOn);
      if (failure === '') return true;
      const said = (stderr || failure).replace(/^[^]*?Error: (INSTALLATION FAILED: )?/, '').trim();
      const complaint = `${chart.chart} could not be installed: ${said.slice(0, 2000)}`;
      if (isTransient(stderr, this.#files)) {
        const outcome = await this.#retryOrGiveUp(addOn, complaint);
        if (outcome !== true) await release.uninstall(this.#signal);
        return outcome;
      }
      if (!FAILED_HOOK.test(stderr) && !this.#needsAnUnfinishedAddOn(stderr)) throw new Error(complaint);
      addOn.unfinished = complaint;
      return true;
    });
    const parts = (['hooks', 'manifest'] as const).map((part) => release.workloads(part, this.#signal));
    addOn.workloads = (await together(parts)).flat();
  }

  /** Helm would wait out its time limit for a hook that cannot start. */
  async #runHelm(release: Release, addOn: AddOn): Promise<Pick<Finished, 'stderr' | 'failure'>> {
    const giveUp = new AbortController();
    let ended: Finished | undefined;
    const installing = release.install(AbortSignal.any([this.#signal, giveUp.signal])).then(
      (finished) => (ended = finished),
      () => undefined,
    );
    const stuckHook = atMostEvery(3, async () => {
      if (addOn.workloads.length === 0) addOn.workloads = await release.workloads('hooks', this.#signal);
      const hooks = (await this.survey())?.own.filter((state) => isAmong(addOn.workloads, state)) ?? [];
      const waiting = hooks.filter(({ problem }) => problem).map(describeWorkload);
      if (waiting.length > 0) this.doing = `helm waits for a hook of ${addOn.source}: ${waiting.join('; ')}`;
      const stuck = hooks.find(cannotStart);
      if (stuck)
        addOn.unfinished = `${addOn.source} was not installed in full: its hook ${titleOfWorkload(stuck)} cannot start.`;
      return stuck && { stderr: '', failure: '' };
    });
    try {
      return await this.#waitFor('helm to end', async () => ended ?? (await stuckHook()));
    } finally {
      giveUp.abort();
      await installing;
    }
  }
}
