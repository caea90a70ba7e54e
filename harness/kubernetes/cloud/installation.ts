import type { KubernetesObject, V1OwnerReference, V1Pod } from '@kubernetes/client-node';
import type { Finding } from '../../checks/finding.ts';
import { notYet, Scope, type NotYet, type Suspicion } from '../../checks/scope.ts';
import { skip } from '../../checks/verdict.ts';
import { isGranted, requirementsText, type Requirement } from '../../diagnosis/cloud-needs.ts';
import { cloudFindings, foreseenRefusal, holdsUp, isConfirmed, parseRefusal } from '../../diagnosis/cloud-refusals.ts';
import type { CloudRefusal, Work } from '../../diagnosis/cloud-refusals.ts';
import { requestText } from '../../diagnosis/refusals.ts';
import { limitMs } from '../../process/timeouts.ts';
import { messageOf } from '../api.ts';
import { copyPullSecrets } from '../pull-secrets.ts';
import type { KubernetesSite } from '../site.ts';
import { isAllowed, type Access } from './access.ts';
import { ledgerIn, type Ledger } from './ledger.ts';
import { Observer } from './observer.ts';
import { controllerPod } from './pod.ts';
import type { Shipment } from './shipment.ts';
import { StandIn } from './stand-in.ts';
import { INSTALLATION_LABEL, reread, type View } from './view.ts';

/** Something that the controller should bring about. */
export interface Goal extends Work {
  what: string;
  /** What a user sees if it never happens. */
  harm: string;
}

interface Parts {
  site: KubernetesSite;
  scope: Scope;
  view: View;
  name: string;
  shipment: Shipment;
  access: Access;
}

/** A shipment in a cluster, running our controller. It knows nothing of where the shipment came from. */
export class Installation {
  /** Also the name of the namespace that holds its ledger and its Services, and owns all else. */
  readonly name: string;
  /** The controller sees only what has these. */
  readonly labels: Record<string, string>;
  readonly site: KubernetesSite;
  readonly view: View;
  readonly shipment: Shipment;
  readonly standIn: StandIn;
  /** What the authorizer would refuse it. */
  readonly denied: Requirement[] = [];
  /** What the authorizer allows it, though neither it nor Kubernetes grants that. */
  readonly #hidden: Requirement[] = [];
  readonly #access: Access;
  readonly #scope: Scope;
  /** Closes before the check's scope does, so that a cluster never carries it for longer than it is used. */
  readonly #life = new Scope();
  #owners: V1OwnerReference[] = [];
  #pods = 0;
  #troubled = false;

  constructor({ site, scope, view, name, shipment, access }: Parts) {
    this.site = site;
    this.#scope = scope;
    this.view = view;
    this.name = name;
    this.labels = { [INSTALLATION_LABEL]: name };
    this.shipment = shipment;
    this.#access = access;
    this.standIn = new StandIn(name, shipment, access);
    scope.confirmBy(() => reread(view));
  }

  get podName(): string {
    return `${this.name}-pod${this.#pods}`;
  }

  async start(): Promise<void> {
    const { name, site, standIn } = this;
    const observer = new Observer(site.api, name);
    const before = await observer.access();
    const accounts = standIn.accounts();
    if (site.connection.borrowed) this.defer(() => this.#removeEvents());
    const home = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
    const { metadata } = await this.add<KubernetesObject>(home);
    this.#owners = [{ apiVersion: home.apiVersion, kind: home.kind, name, uid: metadata?.uid ?? '' }];
    await Promise.all(standIn.namespaces().map((namespace) => this.add(namespace)));
    // What the library makes for itself goes only once it may no longer make it again.
    this.defer(() => Promise.all([...accounts.left, ...this.#lease()].map((object) => site.api.remove(object))));
    // The observer's grants come last and go last, so they tell when the authorizer has caught up.
    // Otherwise its lag would read as a refusal.
    this.defer(async () => {
      await Promise.all(observer.manifests().map((manifest) => site.api.remove(manifest)));
      await this.#authorized(observer, before);
    });
    await Promise.all([...accounts.given, ...standIn.grants()].map((object) => this.add(object)));
    await Promise.all(observer.manifests().map((manifest) => site.api.apply(this.owned(manifest))));
    await this.#authorized(observer, { ledger: true, metrics: true });

    await this.add({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name, namespace: standIn.root.namespace },
      stringData: { token: await observer.token() },
    });
    await copyPullSecrets(site, standIn.root.namespace);
    await this.#addPod();
    await this.#review();
  }

  async stop(): Promise<void> {
    await this.#keepEvidence().catch((error: unknown) => this.#scope.keep('cloud-evidence.txt', () => String(error)));
    // What was observed stands. What stays here goes with the rest of the run's objects, or is among its leftovers.
    await this.#life.close();
  }

  /** The new pod starts with an empty ledger, and need not wait for the old one's lease to run out. */
  async replacePod(): Promise<void> {
    const { name, site } = this;
    const metadata = { name: this.podName, namespace: this.standIn.root.namespace };
    await site.api.remove({ apiVersion: 'v1', kind: 'Pod', metadata });
    await this.#scope.until("the cloud controller's old pod to go", () => !this.#pod() || notYet(this.podState()));
    await Promise.all(this.#lease().map((lease) => site.api.remove(lease)));
    await site.api.merge({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: name }, data: null });
    await this.#scope.until('an empty ledger', () => !this.view.configMaps.get(name)?.data || notYet('the old one'));
    await this.#addPod();
  }

  /** The object, such that the cluster removes it with the installation's namespace even if this process is killed. */
  owned<T extends KubernetesObject>(object: T): T {
    return { ...object, metadata: { ...object.metadata, ownerReferences: this.#owners } };
  }

  /** Creates an object that goes when the installation does. */
  async add<T extends KubernetesObject>(object: T): Promise<T> {
    this.defer(() => this.site.api.remove(object));
    return this.site.api.apply(this.owned(object));
  }

  defer(cleanUp: () => Promise<unknown>): void {
    this.#life.defer(cleanUp);
  }

  ledger(): Ledger {
    return ledgerIn(this.view.configMaps.get(this.name));
  }

  refusals(ledger = this.ledger()): CloudRefusal[] {
    return ledger.refusals.map((message) => parseRefusal(this.standIn.reveal(message)));
  }

  findings(harm: string, seen: CloudRefusal[], foreseen: Requirement[] = []): Finding[] {
    const findings = cloudFindings([...seen, ...foreseen.map(foreseenRefusal)], this.#access.bindings, harm);
    this.#troubled ||= findings.length > 0;
    return findings;
  }

  /** Skips the check if one of these requests, or of all, gets through only by a grant that is not the shipment's. */
  requireOwnGrants(requests?: string[]): void {
    const hidden = this.#hidden.filter(({ permission }) => requests?.includes(requestText(permission)) ?? true);
    if (hidden.length === 0) return;
    skip(
      `Only by a grant of this cluster's own, which neither the installation nor Kubernetes brings, ${requirementsText(hidden)}. ` +
        'Whether it would work elsewhere cannot be told here.',
    );
  }

  async until<T>(goal: Goal, look: () => T | NotYet): Promise<T> {
    const seen = await this.#scope
      .until(goal.what, look, { diagnose: (waitedMs) => this.#suspect(goal, waitedMs) })
      .catch((error) => {
        this.#troubled = true;
        throw error;
      });
    this.requireOwnGrants(goal.requests);
    return seen;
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
    return this.view.pods.get(this.podName);
  }

  #lease(): KubernetesObject[] {
    const metadata = this.standIn.lease;
    return metadata ? [{ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata }] : [];
  }

  async #addPod(): Promise<void> {
    const { name, labels, site } = this;
    this.#pods += 1;
    await this.add(
      controllerPod(site, this.standIn, {
        name: this.podName,
        labels,
        secret: name,
        part: { selector: `${INSTALLATION_LABEL}=${name}`, ledger: `${name}/${name}`, owner: this.#owners[0] },
      }),
    );
  }

  async #review(): Promise<void> {
    const { requirements, bindings } = this.#access;
    const answers = await Promise.all(requirements.map((one) => isAllowed(this.site.api, this.standIn.review(one))));
    this.denied.push(...requirements.filter((_, index) => !answers[index]));
    this.#hidden.push(...requirements.filter((one, index) => answers[index] && !isGranted(one, bindings)));
  }

  #suspect(goal: Goal, waitedMs: number): Suspicion[] {
    const refusals = this.refusals();
    const isSettled = waitedMs >= limitMs('apiServerCache');
    const causes = this.findings(
      goal.harm,
      refusals.filter((refusal) => holdsUp(refusal, goal) && (isSettled || isConfirmed(refusal, this.denied))),
    );
    if (causes.length > 0) return causes.map((finding) => ({ finding, certain: true }));
    const { phase, message: why, containerStatuses: [status] = [] } = this.#pod()?.status ?? {};
    const ended = status?.state?.terminated;
    if (ended) throw new Error(`The cloud controller exited with ${ended.exitCode}: ${ended.message ?? ended.reason}`);
    if (phase === 'Failed') throw new Error(`The cloud controller's pod failed: ${why}`);
    const { reason = '', message } = status?.state?.waiting ?? {};
    if (reason.includes('Image')) throw new Error(`The cloud controller has no image: ${message ?? reason}`);
    // Without a watch the loops go on, but learn of changes late.
    const slowing = refusals.filter(({ request }) => request?.verb === 'watch');
    return this.findings(goal.harm, slowing).map((finding) => ({ finding, certain: false }));
  }

  async #authorized(observer: Observer, wanted: { ledger: boolean; metrics: boolean }): Promise<void> {
    await new Scope().until("the authorizer to notice the cloud controller's roles", async () => {
      const { ledger, metrics } = await observer.access();
      return (ledger === wanted.ledger && metrics === wanted.metrics) || notYet('the old answers');
    });
  }

  #events(): KubernetesObject[] {
    return this.view.events.list().filter(({ involvedObject }) => involvedObject.name?.startsWith(this.name));
  }

  /** Those about its Nodes, its lease and its pod are in namespaces that stay. */
  async #removeEvents(): Promise<void> {
    const left = this.#events().filter(({ metadata }) => !metadata?.namespace?.startsWith(this.name));
    await Promise.all(left.map(({ metadata }) => this.site.api.remove({ apiVersion: 'v1', kind: 'Event', metadata })));
  }

  // All of it is gone by the time that a check is judged, so it is collected now.
  async #keepEvidence(): Promise<void> {
    const pod = this.#pod();
    const { name, namespace } = pod?.metadata ?? {};
    const files = {
      'cloud-aliases.json': this.standIn.aliases(),
      'cloud-manifests.json': this.standIn.grants(),
      'cloud-ledger.json': this.ledger(),
      'cloud-objects.json': [pod, ...this.view.nodes.list(), ...this.view.services.list()].filter(
        (object) => object?.metadata?.labels?.[INSTALLATION_LABEL] === this.name,
      ),
      'cloud-events.json': this.#events(),
      'cloud-controller.log':
        this.#troubled && name && namespace
          ? await this.site.api.core.readNamespacedPodLog({ name, namespace, tailLines: 500 }).catch(messageOf)
          : '',
    };
    for (const [file, content] of Object.entries(files)) if (content !== '') this.#scope.keep(file, () => content);
  }
}
