import { isServed, notYet, permissionTo } from '../../../harness/sdk/index.ts';
import type {
  Exception,
  Fixtures,
  Identity,
  KeyPair,
  Kube,
  Permission,
  Rule,
  Subject,
} from '../../../harness/sdk/index.ts';
import { CERTIFICATE_ROLES } from '../diagnosis/node-certificates.ts';
import { identityOf } from '../diagnosis/node-credentials.ts';
import { KUBEADM_CONFIG } from '../fixtures/bootstrap.ts';
import { issueCertificate } from '../fixtures/certificates.ts';
import { RBAC, readBindings } from '../fixtures/grants.ts';
import type { PlannedBinding } from './bindings.ts';
import { KubeadmNode } from './kubeadm-node.ts';

const ROLE = { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole' } as const;
const BINDING = { apiVersion: `${RBAC}/v1`, kind: 'ClusterRoleBinding' };
const KUBELET_KUBECONFIG = '/etc/kubernetes/kubelet.conf';
const KUBELET_CERTIFICATE = '/var/lib/kubelet/pki/kubelet-client-current.pem';

/** After `removeKubeadmJoining`. */
export const NO_KUBEADM_JOIN: Exception = {
  checks: ['nodes/{new,wiped,deleted}-node-*'],
  outcome: 'skipped',
  reason: /another way/,
};

/** The steps that faults of node identity are made of. Each returns when its effect is in force. */
export class Misconfiguration {
  readonly firstWorker: string;
  readonly #fixtures: Fixtures;
  readonly #kube: Kube;

  constructor(fixtures: Fixtures) {
    this.firstWorker = fixtures.nodes.first;
    this.#fixtures = fixtures;
    this.#kube = fixtures.kube;
  }

  async rulesOf(name: string): Promise<Rule[]> {
    const role = await this.#kube.get({ ...ROLE, name });
    if (!role) throw new Error(`There is no ClusterRole ${name}.`);
    return role.rules ?? [];
  }

  /** Binds a ClusterRole that exists, or a new one with these rules. What it makes has random names. */
  bind(holder: Subject, role: string | Rule[]): Promise<void> {
    return this.add([{ name: this.#fixtures.uniqueName('addon'), subjects: [holder], role }]);
  }

  /** Makes the bindings, with their new roles and their namespaces. */
  async add(bindings: PlannedBinding[]): Promise<void> {
    await Promise.all(bindings.map((binding) => this.#add(binding)));
  }

  async #add({ name, namespace, subjects, role }: PlannedBinding): Promise<void> {
    const kube = this.#kube;
    const isNew = namespace !== undefined && !namespace.startsWith('kube-');
    if (isNew) await kube.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    if (typeof role !== 'string') await kube.apply({ ...ROLE, metadata: { name }, rules: role });
    const roleRef = { apiGroup: RBAC, kind: ROLE.kind, name: typeof role === 'string' ? role : name };
    const kind = namespace === undefined ? BINDING.kind : 'RoleBinding';
    await kube.apply({ ...BINDING, kind, metadata: { name, namespace }, roleRef, subjects });

    const rule = (await this.rulesOf(roleRef.name)).find(({ resources }) => resources !== undefined);
    const permission = {
      verb: rule?.verbs[0] ?? '',
      apiGroup: rule?.apiGroups?.[0] ?? '',
      resource: rule?.resources?.[0] ?? '',
      name: rule?.resourceNames?.[0],
      namespace,
    };
    await this.#until(`the binding ${name}`, async () => {
      const decisions = await Promise.all(
        subjects.map((subject) => kube.accessReview(identityOf(subject), permission)),
      );
      return decisions.every(({ allowed }) => allowed);
    });
  }

  /** Takes away how kubeadm joins nodes: its bindings for tokens and for renewal, and its ConfigMap. */
  async removeKubeadmJoining(): Promise<void> {
    const kube = this.#kube;
    const ofTokens = (await readBindings(kube)).filter(({ subjects }) =>
      subjects.some(({ name }) => name.startsWith('system:bootstrappers:kubeadm:')),
    );
    await this.unbindCertificateRoles();
    for (const { name, namespace } of ofTokens) {
      const kind = namespace === undefined ? BINDING.kind : 'RoleBinding';
      await kube.delete({ ...BINDING, kind, metadata: { name, namespace } });
    }
    await kube.delete(KUBEADM_CONFIG);
  }

  /** A Node that no kubelet has reported on yet. It has none of seatrial's labels. */
  async addBareNode(name: string): Promise<void> {
    const reply = await this.#kube.call({ ...permissionTo('create', 'nodes'), body: { metadata: { name } } });
    if (!isServed(reply)) throw new Error(`Could not create the Node ${name}: ${reply.message}`);
  }

  /** Removes the bindings by which tokens and nodes get certificates. */
  async unbindCertificateRoles(): Promise<void> {
    const kube = this.#kube;
    const roles = Object.values(CERTIFICATE_ROLES);
    const bindings = (await readBindings(kube)).filter(({ role }) => roles.includes(role.name));
    await Promise.all(bindings.map(({ name }) => kube.delete({ ...BINDING, metadata: { name } })));
    const groups = bindings.flatMap(({ subjects }) => subjects.map(({ name }) => name));
    const anyStep = permissionTo('create', 'certificatesigningrequests.certificates.k8s.io');
    await this.#until('the loss of the bindings', async () => {
      const steps = [undefined, 'nodeclient', 'selfnodeclient'].map((subresource) => ({ ...anyStep, subresource }));
      const decisions = await Promise.all(steps.map((step) => kube.accessReview({ user: 'anyone', groups }, step)));
      return decisions.every(({ allowed }) => !allowed);
    });
  }

  /** Starts the API server anew. Its probes become TCP ones, since AlwaysAllow turns anonymous requests off. */
  async setAuthorizationMode(mode: 'AlwaysAllow' | 'RBAC'): Promise<void> {
    const kube = this.#kube;
    const node = KubeadmNode.controlPlane(this.#fixtures);
    const pod = await node.staticPod('kube-apiserver');
    const [container] = pod.spec.containers;
    const flag = '--authorization-mode=';
    container.command = [...container.command.filter((word) => !word.startsWith(flag)), `${flag}${mode}`];
    for (const name of ['livenessProbe', 'readinessProbe', 'startupProbe'] as const) {
      const { httpGet, ...timing } = container[name] ?? {};
      if (httpGet) container[name] = { ...timing, tcpSocket: { host: httpGet.host, port: httpGet.port } };
    }
    await node.runStaticPod('kube-apiserver', pod);

    // Only the Node authorizer gives this reason.
    const stranger: Identity = { user: `system:node:${this.#fixtures.uniqueName()}`, groups: ['system:nodes'] };
    const question: Permission = { ...permissionTo('delete', 'secrets'), namespace: 'default', name: 'any' };
    await this.#until(`${flag}${mode}`, async () => {
      const ready = isServed(await kube.send('GET', '/readyz'));
      return ready && !(await kube.accessReview(stranger, question)).reason.includes('can only read');
    });
  }

  /** Gives every kubelet a certificate for one and the same user, and that user the role system:node. */
  async shareKubeletUser(user: string): Promise<void> {
    await this.bind({ kind: 'User', name: user }, 'system:node');
    await this.#identifyKubelets(() => ({ user, groups: [] }));
  }

  /** Gives every kubelet a certificate for its own node that is in one more group. */
  addKubeletsTo(group: string): Promise<void> {
    return this.#identifyKubelets((node) => ({ user: `system:node:${node}`, groups: [group, 'system:nodes'] }));
  }

  async #identifyKubelets(identityFor: (node: string) => Identity): Promise<void> {
    const { cluster, nodes, kubelets } = this.#fixtures;
    await Promise.all(
      cluster.nodes.map(async ({ name }) => {
        const { cert, key } = await this.#certificateFor(identityFor(name));
        await new KubeadmNode(this.#fixtures, name).write(KUBELET_CERTIFICATE, cert + key);
        await nodes.restartAgent(name);
      }),
    );
    await this.#until('the new certificate of every kubelet', async () =>
      (await kubelets.identities()).every(({ node, user, groups }) => {
        const wanted = identityFor(node);
        return user === wanted.user && wanted.groups.every((group) => groups.includes(group));
      }),
    );
  }

  /** The API server reads these files again for each new connection to a kubelet. */
  async callKubeletsAs(user: string): Promise<void> {
    const { cert, key } = await this.#certificateFor({ user, groups: [] });
    const { cluster, kubelets } = this.#fixtures;
    for (const { name } of cluster.nodes.filter(({ role }) => role === 'control-plane')) {
      const node = new KubeadmNode(this.#fixtures, name);
      await node.write('/etc/kubernetes/pki/apiserver-kubelet-client.crt', cert);
      await node.write('/etc/kubernetes/pki/apiserver-kubelet-client.key', key);
    }
    await this.#until(`the API server's certificate for ${user}`, async () => {
      const answers = await Promise.all(kubelets.nodes.map((name) => kubelets.askThroughApiServer(name, 'logs')));
      return answers.every(({ message }) => message.includes(`user=${user},`));
    });
  }

  /** Runs a second controller manager, with only this loop and a copy of the first worker's kubelet credential. */
  async runAsKubelet(controller: string): Promise<void> {
    const node = KubeadmNode.controlPlane(this.#fixtures);
    const worker = new KubeadmNode(this.#fixtures, this.firstWorker);
    const [{ image }] = (await node.staticPod('kube-controller-manager')).spec.containers;
    const files = Object.entries({ kubeconfig: KUBELET_KUBECONFIG, certificate: KUBELET_CERTIFICATE });
    const copyOf = (name: string): string => `/etc/kubernetes/${controller}-${name}`;
    for (const [name, path] of files) await node.write(copyOf(name), await worker.read(path));

    const flags = [`--kubeconfig=${KUBELET_KUBECONFIG}`, `--controllers=${controller}`];
    const command = ['kube-controller-manager', ...flags, '--leader-elect=false', '--secure-port=0'];
    const volumeMounts = files.map(([name, mountPath]) => ({ name, mountPath, readOnly: true }));
    await node.runStaticPod(controller, {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: controller, namespace: 'kube-system' },
      spec: {
        hostNetwork: true,
        containers: [{ name: controller, image, command, volumeMounts }],
        volumes: files.map(([name]) => ({ name, hostPath: { path: copyOf(name), type: 'File' } })),
      },
    });
    const mirror = { name: `${controller}-${node.name}`, namespace: 'kube-system' };
    await this.#until(`the static pod ${mirror.name}`, async () => {
      const [container] =
        (await this.#kube.get({ apiVersion: 'v1', kind: 'Pod', ...mirror }))?.status?.containerStatuses ?? [];
      if (!container?.state?.running)
        throw new Error(`its container is ${JSON.stringify(container?.state ?? 'absent')}`);
      return true;
    });
  }

  #certificateFor(identity: Identity): Promise<KeyPair> {
    return issueCertificate(this.#fixtures, {
      ...identity,
      signerName: 'kubernetes.io/kube-apiserver-client',
    });
  }

  /** A request may fail on the way there: the API server is restarting, or the object is still to come. */
  async #until(change: string, isInForce: () => Promise<boolean>): Promise<void> {
    await this.#fixtures.waitFor(
      `${change} to be in force`,
      () =>
        isInForce().then(
          (inForce) => inForce || notYet('the old behaviour'),
          (error: unknown) => notYet(String(error)),
        ),
      { intervalMs: 300 },
    );
  }
}

/** A fault's or a control's `apply`. */
export function misconfigure(
  steps: (cluster: Misconfiguration) => Promise<void>,
): (fixtures: Fixtures) => Promise<void> {
  return (fixtures) => steps(new Misconfiguration(fixtures));
}
