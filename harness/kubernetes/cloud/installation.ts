import type { KubernetesObject, V1Pod } from '@kubernetes/client-node';
import { imageOf } from '../../checks/deployment.ts';
import type { Finding } from '../../checks/finding.ts';
import { inOrderOfUse } from '../../checks/nodes.ts';
import { notYet, Scope, type NotYet, type Suspicion } from '../../checks/scope.ts';
import { cloudFindings, matters, parseRefusal, STARTING, stops } from '../../diagnosis/cloud-refusals.ts';
import type { CloudRefusal, Work } from '../../diagnosis/cloud-refusals.ts';
import { messageOf, OURS } from '../api.ts';
import type { KubernetesSite } from '../site.ts';
import { ledgerIn, type Ledger } from './ledger.ts';
import { grantsIn, leaseOf, listenerOf, splitWorkload, withOurController } from './manifests.ts';
import type { Manifest, Workload } from './manifests.ts';
import { Observer } from './observer.ts';
import type { View } from './view.ts';

const LABEL = 'cloud.seatrial.test/installation';

/** Something that the controller should bring about. */
export interface Goal extends Work {
  /** A controller that does not lead reaches it too, so a refused lease is not what stops it. */
  needsNoLease?: boolean;
  what: string;
  /** What a user sees if it never happens. */
  harm: string;
}

/** Rendered manifests, running our controller. It knows nothing of where they came from. */
export class Installation {
  /** Also the name of the namespace that holds its ledger and its Services. */
  readonly name: string;
  /** The controller sees only what has these. */
  readonly labels: Record<string, string>;
  readonly site: KubernetesSite;
  readonly view: View;
  readonly workload: Workload;
  readonly #others: Manifest[];
  readonly #scope: Scope;
  /** Closes before the check's scope does, to make way for the next installation. */
  readonly #life = new Scope();
  #troubled = false;

  constructor(site: KubernetesSite, scope: Scope, view: View, name: string, manifests: Manifest[]) {
    this.site = site;
    this.#scope = scope;
    this.view = view;
    this.name = name;
    this.labels = { [LABEL]: name };
    ({ workload: this.workload, others: this.#others } = splitWorkload(manifests));
  }

  async start(): Promise<void> {
    const { name, site } = this;
    const observer = new Observer(site.api, name);
    const before = await observer.access();
    await this.add({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    this.defer(() =>
      site.api.remove({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: leaseOf(this.workload) }),
    );
    // The observer's grants come last and go last, so they tell when the authorizer has caught up.
    // Otherwise its lag would read as a refusal, or one installation's grant would hide the next one's gap.
    this.defer(async () => {
      await Promise.all(observer.manifests().map((manifest) => site.api.remove(manifest)));
      await this.#authorized(observer, before);
    });
    await Promise.all(this.#others.map((manifest) => this.add(manifest)));
    await Promise.all(observer.manifests().map((manifest) => site.api.apply(manifest)));
    await this.#authorized(observer, { ledger: true, metrics: true });

    const secret = { name, namespace: this.workload.metadata.namespace };
    await this.add({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: secret,
      stringData: { token: await observer.token() },
    });
    const workload = withOurController(this.workload, {
      image: imageOf(site.deployment, 'cloud-controller'),
      node: inOrderOfUse(site.connection.nodes).first,
      labels: { ...OURS, ...this.labels },
      env: [
        { name: 'SEATRIAL_SELECTOR', value: `${LABEL}=${name}` },
        { name: 'SEATRIAL_LEDGER', value: `${name}/${name}` },
        { name: 'SEATRIAL_TOKEN', valueFrom: { secretKeyRef: { name, key: 'token' } } },
      ],
    });
    await this.add(workload);
  }

  async stop(): Promise<void> {
    await this.#keepEvidence();
    const troubles = await this.#life.close();
    if (troubles.length > 0) throw new Error(`The cloud controller could not be removed: ${troubles.join('; ')}`);
  }

  /** Creates an object that goes when the installation does. */
  async add<T extends KubernetesObject>(object: T): Promise<void> {
    this.defer(() => this.site.api.remove(object));
    await this.site.api.apply(object);
  }

  defer(cleanUp: () => Promise<unknown>): void {
    this.#life.defer(cleanUp);
  }

  ledger(): Ledger {
    return ledgerIn(this.view.configMaps.get(this.name));
  }

  findings(harm: string, wanted: (refusal: CloudRefusal) => boolean, ledger = this.ledger()): Finding[] {
    const findings = cloudFindings(ledger.refusals.map(parseRefusal).filter(wanted), grantsIn(this.#others), harm);
    this.#troubled ||= findings.length > 0;
    return findings;
  }

  matters(refusal: CloudRefusal): boolean {
    return matters(refusal, listenerOf(this.workload) === 'cluster');
  }

  async until<T>(goal: Goal, look: () => T | NotYet): Promise<T> {
    try {
      return await this.#scope.until(goal.what, look, { diagnose: () => this.#suspect(goal) });
    } catch (error) {
      this.#troubled = true;
      throw error;
    }
  }

  /** Waits for our own change to show in the view. Only then does an object's absence mean that it was removed. */
  async shown(kind: 'nodes' | 'services', name: string): Promise<void> {
    await this.#scope.until(`a watch to show ${name}`, () => this.view[kind].get(name) ?? notYet('nothing'));
  }

  /** Waits for an event about the object of this name. */
  async event(name: string, reason: string, times: number, work: Work): Promise<void> {
    const requests = [...work.requests, 'create events', ...(times > 1 ? ['patch events'] : [])];
    const goal = { ...work, requests, what: `the event ${reason}`, harm: `The event ${reason} was not recorded` };
    await this.until(goal, () => {
      const count = this.view.events
        .list()
        .filter((event) => event.involvedObject.name === name && event.reason === reason)
        .reduce((sum, event) => sum + (event.count ?? 1), 0);
      return count >= times || notYet(`${count} of ${times}`);
    });
  }

  podState(): string {
    const pod = this.#pod();
    if (!pod) return 'no pod';
    const reason = pod.status?.containerStatuses?.[0]?.state?.waiting?.reason ?? pod.status?.reason;
    return `a pod that is ${pod.status?.phase}${reason ? ` (${reason})` : ''}`;
  }

  #pod(): V1Pod | undefined {
    return this.view.pods.list().find(({ metadata }) => metadata?.labels?.[LABEL] === this.name);
  }

  // The authorizer had caught up before the pod started, so one refusal is enough to be certain.
  #suspect(goal: Goal): Suspicion[] {
    const stopsStart = (refusal: CloudRefusal): boolean =>
      stops(refusal, STARTING) && !(goal.needsNoLease && refusal.resource === 'leases');
    const causes = this.findings(goal.harm, (refusal) => stops(refusal, goal) || stopsStart(refusal));
    if (causes.length > 0) return causes.map((finding) => ({ finding, certain: true }));
    const status = this.#pod()?.status?.containerStatuses?.[0];
    const ended = status?.state?.terminated ?? status?.lastState?.terminated;
    if (ended) throw new Error(`The cloud controller exited with ${ended.exitCode}: ${ended.message ?? ended.reason}`);
    const { reason = '', message } = status?.state?.waiting ?? {};
    if (reason.includes('Image')) throw new Error(`The cloud controller has no image: ${message ?? reason}`);
    // Without a watch the loops go on, but learn of changes late.
    const slowing = this.findings(goal.harm, ({ request }) => request?.verb === 'watch');
    return slowing.map((finding) => ({ finding, certain: false }));
  }

  async #authorized(observer: Observer, wanted: { ledger: boolean; metrics: boolean }): Promise<void> {
    await new Scope().until("the authorizer to notice the cloud controller's roles", async () => {
      const { ledger, metrics } = await observer.access();
      return (ledger === wanted.ledger && metrics === wanted.metrics) || notYet('the old answers');
    });
  }

  // All of it is gone by the time that a check is judged, so it is collected now.
  async #keepEvidence(): Promise<void> {
    const pod = this.#pod();
    const { name, namespace } = pod?.metadata ?? {};
    const isOurs = (other: string | undefined): boolean => other?.startsWith(this.name) ?? false;
    const files = {
      'cloud-manifests.json': [...this.#others.filter(({ kind }) => kind !== 'Secret'), this.workload],
      'cloud-ledger.json': this.ledger(),
      'cloud-objects.json': [pod, ...this.view.nodes.list(), ...this.view.services.list()].filter(
        (object) => object?.metadata?.labels?.[LABEL] === this.name,
      ),
      'cloud-events.json': this.view.events.list().filter((event) => isOurs(event.involvedObject.name)),
      'cloud-controller.log':
        this.#troubled && name && namespace
          ? await this.site.api.core.readNamespacedPodLog({ name, namespace, tailLines: 500 }).catch(messageOf)
          : '',
    };
    for (const [file, content] of Object.entries(files)) if (content !== '') this.#scope.keep(file, () => content);
  }
}
