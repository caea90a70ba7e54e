import { KubeConfig, type KubernetesObject, type V1LocalObjectReference, type V1Pod } from '@kubernetes/client-node';
import { z } from 'zod';
import type { HttpMethod } from '../../process/http.ts';
import type { ProgramViews, StepResult } from '../../sdk/probe.ts';
import type { Diagnosis, Scope } from '../../sdk/scope.ts';
import { skip } from '../../sdk/verdict.ts';
import type { Answer, Recognition, Reply } from './access/answer.ts';
import type { AuditLog } from './access/audit-log.ts';
import { permissionTo, type Identity, type Permission } from './access/bindings.ts';
import { decide, RawClient, type Call, type Decision } from './access/raw-client.ts';
import { whoAmI, whyNotImpersonated } from './access/who-am-i.ts';
import type { Api } from './api.ts';
import { apiServersOf, type ApiServers } from './api-servers.ts';
import { Informer } from './client/informer.ts';
import { certificatesThroughPod } from './client/port-forward.ts';
import type { Credentials, KeyPair } from './client/transport.ts';
import { WORKLOAD_ACCOUNT, type KubernetesCluster } from './cluster.ts';
import { whyPodWaits } from './diagnosis/pod-start.ts';
import { whySidecarIsSilent } from './diagnosis/sidecar-trouble.ts';
import { whyClaimWaits } from './diagnosis/volume-steps.ts';
import { askFromNode, findPrograms } from './node-debug-pod.ts';
import { referenceTo, type Manifest, type ObjectOf, type Reference, type Selector } from './objects.ts';
import { withPodDefaults } from './pod-defaults.ts';
import { copyPullSecrets, pullSecrets } from './pull-secrets.ts';
import { keepStorageEvidence, type StorageView } from './storage/view.ts';

/** The objects of one kind, kept current by a watch. */
export type Watch<Kind extends string> = Pick<Informer<ObjectOf<Kind>>, 'get' | 'list' | 'onUpdate'>;

const tokenSchema = z.object({ status: z.object({ token: z.string().min(1) }) });

/**
 * The Kubernetes API. A request that fails in transit is sent again. One that is refused throws an `ApiError`, except
 * from `call` and `send`, which return the refusal.
 */
export class Kube {
  /** The run's own namespace. An object that names none goes there. */
  readonly namespace: string;
  /** An account in that namespace, with no role. It is there sooner than the account `default`. */
  readonly serviceAccount = WORKLOAD_ACCOUNT;
  /** What `apply` puts on every object. */
  readonly labels: Record<string, string>;
  /** Undefined where the cluster's audit log cannot be read. */
  readonly auditLog: Pick<AuditLog, 'entries'> | undefined;
  readonly #cluster: KubernetesCluster;
  readonly #view: StorageView;
  readonly #scope: Scope;
  readonly #as: Credentials;
  readonly #client: RawClient;
  #proof: Promise<void> | undefined;

  constructor(cluster: KubernetesCluster, view: StorageView, scope: Scope, as: Credentials = 'administrator') {
    this.namespace = cluster.namespace;
    this.labels = cluster.api.labels;
    this.auditLog = cluster.audit;
    this.#cluster = cluster;
    this.#view = view;
    this.#scope = scope;
    this.#as = as;
    this.#client = new RawClient(cluster.api, as);
  }

  /** The administrator's kubeconfig, also after `as`, for the clients of @kubernetes/client-node. What those make is not removed. */
  get config(): KubeConfig {
    const config = new KubeConfig();
    config.loadFromFile(this.#cluster.connection.kubeconfig);
    return config;
  }

  /**
   * The same API for somebody else: a user to impersonate, nobody, a bearer token or a client certificate. Where
   * impersonation does not arrive at the API server, the first request skips the check.
   */
  as(who: { user: string; groups?: string[] } | 'anonymous' | { token: string } | KeyPair): Kube {
    const credentials = typeof who === 'object' && 'user' in who ? { impersonate: { groups: [], ...who } } : who;
    return new Kube(this.#cluster, this.#view, this.#scope, credentials);
  }

  /** The same API at each API server's own address, past any load balancer. None where the cluster shows only one. */
  async apiServers(): Promise<ApiServers<Kube>> {
    const at = (api: Api): Kube => new Kube({ ...this.#cluster, api }, this.#view, this.#scope, this.#as);
    const { reached, unreachable } = await apiServersOf(this.#cluster);
    return { reached: new Map([...reached].map(([name, api]) => [name, at(api)])), unreachable };
  }

  /**
   * Creates the object, or patches it if this run has made it. It never takes over somebody else's. What it created is
   * deleted when the check ends. With `keep` it stays until the run ends, and then goes if it is in the run's namespace
   * or of a kind that seatrial makes itself.
   */
  async apply<T extends Manifest>(
    object: T,
    { keep = false, dryRun = false }: { keep?: boolean; dryRun?: boolean } = {},
  ): Promise<T & KubernetesObject> {
    const { api } = this.#cluster;
    const placed = await this.#placed(object);
    let isCreated = false;
    const options = { ...(await this.#sender()), dryRun, takeOver: false, onCreated: () => (isCreated = true) };
    const applying = api.apply(placed, options);
    // Deferred at once: the check may end while the request is under way.
    if (!keep && !dryRun)
      this.#scope.defer(async () => (await applying.catch(() => false)) && isCreated && api.remove(placed));
    return applying;
  }

  /** Undefined when there is no such object. */
  async get<Kind extends string>(reference: Reference<Kind>): Promise<ObjectOf<Kind> | undefined> {
    return this.#cluster.api.get(this.#inNamespace(reference), await this.#sender());
  }

  async list<Kind extends string>(selector: Selector<Kind>): Promise<ObjectOf<Kind>[]> {
    return this.#cluster.api.list(selector, await this.#sender());
  }

  /** As `list`, but keeps only what `pick` returns for each object. For kinds of which a cluster may have thousands. */
  async collect<Kind extends string, Kept>(
    selector: Selector<Kind>,
    pick: (object: ObjectOf<Kind>) => Kept[],
  ): Promise<Kept[]> {
    return this.#cluster.api.collect(selector, pick, await this.#sender());
  }

  /** A JSON merge patch of the object that `change` names. A list in it replaces the object's. Nothing undoes it. */
  async patch<T extends Manifest>(change: T): Promise<T & KubernetesObject> {
    return this.#cluster.api.merge(await this.#placed(change), await this.#sender());
  }

  /** Asks for the deletion, and does not wait for it. An object that is already gone is fine. */
  async delete(object: Manifest | Reference): Promise<void> {
    return this.#cluster.api.remove(this.#inNamespace(referenceTo(object)), await this.#sender());
  }

  /** Whether this cluster has the kind in that version. */
  serves(apiVersion: string, kind: string): Promise<boolean> {
    return this.#cluster.api.serves(apiVersion, kind);
  }

  /** A cache for waits. It is the administrator's, so after `as` it throws. Before a wait fails, the objects are read again directly. */
  async watch<Kind extends string>(selector: Omit<Selector<Kind>, 'fields'>): Promise<Watch<Kind>> {
    if (this.#as !== 'administrator') throw new Error('Only the administrator can watch. After `as`, use `list`.');
    const { api, informers } = this.#cluster;
    const start = async (): Promise<Informer<ObjectOf<Kind>>> =>
      Informer.start(api.transport, { ...selector, plural: (await api.resourceOf(selector)).name });
    const key = JSON.stringify(selector);
    const forget = (error: unknown): never => {
      informers.delete(key);
      throw error;
    };
    if (!informers.has(key)) informers.set(key, start().catch(forget));
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- The key holds the kind.
    const informer = (await informers.get(key)) as Informer<ObjectOf<Kind>>;
    this.#scope.confirmBy(() => informer.reread());
    return informer;
  }

  /** One request for a resource of version v1, written as an authorizer sees it: see `permissionTo`. */
  async call(call: Call): Promise<Reply> {
    await this.#sender();
    return this.#client.call(call);
  }

  /** One request for any path, with a body of JSON. */
  async send(method: HttpMethod, path: string, body?: object): Promise<Reply> {
    await this.#sender();
    return this.#client.send(method, path, body);
  }

  /** Whom the API server takes these requests for. */
  async whoAmI(): Promise<Recognition & Answer> {
    await this.#sender();
    return whoAmI(this.#client);
  }

  /** Asks the authorizers whether somebody may make a request, without making it. */
  accessReview(who: Identity, request: Permission | { verb: string; path: string }): Promise<Decision> {
    return decide(this.#cluster.api, who, request);
  }

  /** A token of a service account. */
  async createToken(name: string, { namespace = this.namespace, expirationSeconds = 600 } = {}): Promise<string> {
    await this.#sender();
    const request = { ...permissionTo('create', 'serviceaccounts/token'), namespace, name };
    return (await this.#client.read({ ...request, body: { spec: { expirationSeconds } } }, tokenSchema)).status.token;
  }

  /** The last lines of the log of a pod, or with `previous` of its container's run before this one. */
  async logs(
    name: string,
    { namespace = this.namespace, container = '', lines = 500, previous = false } = {},
  ): Promise<string> {
    const query = { tailLines: String(lines), ...(container && { container }), ...(previous && { previous: 'true' }) };
    return this.#cluster.api.podLog({ namespace, name }, query, await this.#sender());
  }

  /** The pod with the labels and resources that `apply` would give it, by the target's `podDefaults`. */
  withPodDefaults(pod: V1Pod): V1Pod {
    return withPodDefaults(pod, this.#cluster.deployment.podDefaults);
  }

  /** Copies the target's `imagePullSecrets` into a namespace. Returns what a pod there is to name. */
  async copyPullSecrets(namespace: string): Promise<V1LocalObjectReference[]> {
    await copyPullSecrets(this.#cluster, namespace);
    return pullSecrets(this.#cluster.deployment);
  }

  /** Has a pod on the node ask for a URL, with no credentials or with the token of `serviceAccount`. Needs `probe`. */
  fetchFromNode(node: string, url: string, { withToken = false } = {}): Promise<StepResult> {
    return askFromNode(this.#cluster, this.#scope, { node, step: { op: 'get', path: url }, withToken });
  }

  /** Has a pod on the node shake hands with `host:port`. `content` is the server's certificates, as PEM. Needs `probe`. */
  certificatesFromNode(node: string, address: string): Promise<StepResult> {
    return askFromNode(this.#cluster, this.#scope, { node, step: { op: 'certificates', path: address } });
  }

  /** The same for a port of a pod that runs, through the administrator's port-forward. It needs no image. */
  certificatesThroughPod(pod: { namespace: string; name: string }, port: number): Promise<StepResult> {
    return certificatesThroughPod(this.#cluster.api.transport, pod, port);
  }

  /** By node, where its processes find programs of these names. It runs none of them. Needs `probe` and `disposable`. */
  findPrograms(nodes: string[], names: string[]): Promise<Map<string, ProgramViews>> {
    return findPrograms(this.#cluster, this.#scope, nodes, names);
  }

  /** For the `diagnose` of a wait: why a pod, a claim or a snapshot with no status in `namespace` is pending. Its events become evidence. */
  whyPending(
    kind: 'Pod' | 'PersistentVolumeClaim' | 'VolumeSnapshot',
    name: string,
  ): (waitedMs: number) => Promise<Diagnosis[]> {
    keepStorageEvidence(this.#cluster, this.#view, this.#scope);
    if (kind === 'VolumeSnapshot') {
      return async (waitedMs) =>
        whySidecarIsSilent(await this.#view.withControllers(), '', 'snapshot-controller', waitedMs);
    }
    return async (waitedMs) => (kind === 'Pod' ? whyPodWaits : whyClaimWaits)(await this.#view(), name, waitedMs);
  }

  #inNamespace(reference: Reference): Reference {
    return { ...reference, namespace: reference.namespace ?? this.namespace };
  }

  async #placed<T extends Manifest>(object: T): Promise<T> {
    const { namespaced } = await this.#cluster.api.resourceOf(referenceTo(object));
    const namespace = namespaced ? (object.metadata?.namespace ?? this.namespace) : undefined;
    return { ...object, metadata: { ...object.metadata, namespace } };
  }

  /** Behind a front end that drops the impersonation headers, every request would be the administrator's. */
  async #sender(): Promise<{ as: Credentials }> {
    const as = this.#as;
    const prove = async (wanted: Identity): Promise<void> => {
      const seen = await whoAmI(this.#client);
      // Throws if it is the kubeconfig's own credentials that are not accepted.
      if (seen.status === 401) await this.#cluster.api.get({ apiVersion: 'v1', kind: 'Namespace', name: 'default' });
      const reason = whyNotImpersonated(wanted, seen);
      if (reason !== undefined) skip(reason);
    };
    if (typeof as === 'object' && 'impersonate' in as) await (this.#proof ??= prove(as.impersonate));
    return { as };
  }
}
