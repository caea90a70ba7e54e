import type { KubernetesObject } from '@kubernetes/client-node';
import type { Scope } from '../../checks/scope.ts';
import { statusOf, type Api } from '../api.ts';
import { idlePodSpec } from '../idle-pod.ts';
import type { KubernetesSite } from '../site.ts';

/** A node's pod, secret, ConfigMap, claim, volume and attachment, which all have one name. */
export interface Belongings {
  node: string;
  nodeUid: string;
  name: string;
  podUid: string;
  /** Of a made-up Node: makes it anew, with its pod. A cloud controller deletes a Node that has no machine. */
  restore?: () => Promise<void>;
}

export const MADE_UP_TAINT = 'seatrial.test/made-up';

type Specified = KubernetesObject & { metadata: { name: string }; spec: object };

/** Neither account has a role: a request for a token ignores `dryRun`, and signs a real one. */
export interface Accounts {
  /** Every node's pod runs as this one, so that the Node authorizer leaves its tokens to NodeRestriction. */
  shared: string;
  unused: string;
}

export function attachmentSpec(nodeName: string, persistentVolumeName: string): object {
  return { attacher: 'nobody.seatrial.test', nodeName, source: { persistentVolumeName } };
}

/** Makes objects that last as long as a scope. */
export class Furnisher {
  readonly #api: Api;
  readonly #namespace: string;
  readonly #scope: Scope;

  constructor({ api, namespace }: KubernetesSite, scope: Scope) {
    this.#namespace = namespace;
    this.#api = api;
    this.#scope = scope;
  }

  async account(): Promise<string> {
    const metadata = { name: this.#scope.nextName(), namespace: this.#namespace };
    await this.#make({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
    return metadata.name;
  }

  async tokenWithNoRole(): Promise<string> {
    const account = { name: await this.account(), namespace: this.#namespace };
    const body = { spec: { audiences: [], expirationSeconds: 600 } };
    const token = (await this.#api.core.createNamespacedServiceAccountToken({ ...account, body })).status?.token;
    if (token === undefined) throw new Error(`The API server issued no token for the service account ${account.name}.`);
    return token;
  }

  /** Stands in for "another node" where there is only one. */
  async ofMadeUpNode(serviceAccountName: string): Promise<Belongings> {
    const node = this.#scope.nextName();
    const made = await this.#belongings(node, await this.#madeUpNode(node), serviceAccountName);
    const restore = async (): Promise<void> => {
      made.nodeUid = await this.#madeUpNode(node);
      made.podUid = await this.#pod(node, made.name, serviceAccountName);
    };
    let restoring: Promise<void> | undefined;
    made.restore = () => (restoring ??= restore().finally(() => (restoring = undefined)));
    return made;
  }

  async ofNode(node: string, serviceAccountName: string): Promise<Belongings> {
    const { metadata } = await this.#api.core.readNode({ name: node });
    return this.#belongings(node, metadata?.uid ?? '', serviceAccountName);
  }

  /** With the lease and the CSINode that a kubelet would make. Returns its uid. */
  async #madeUpNode(name: string): Promise<string> {
    const labels = { 'node.kubernetes.io/exclude-from-external-load-balancers': 'true' };
    const spec = { taints: [{ key: MADE_UP_TAINT, effect: 'NoSchedule' }] };
    const node = { apiVersion: 'v1', kind: 'Node' };
    const uid = await this.#ensure({ ...node, metadata: { name, labels }, spec });
    const metadata = { name, ownerReferences: [{ ...node, name, uid }] };
    await Promise.all([
      this.#ensure({
        apiVersion: 'coordination.k8s.io/v1',
        kind: 'Lease',
        metadata: { ...metadata, namespace: 'kube-node-lease' },
        spec: {},
      }),
      this.#ensure({ apiVersion: 'storage.k8s.io/v1', kind: 'CSINode', metadata, spec: { drivers: [] } }),
    ]);
    return uid;
  }

  #pod(node: string, name: string, serviceAccountName: string): Promise<string> {
    const volumes = [
      { name: 'secret', secret: { secretName: name } },
      { name: 'config', configMap: { name } },
      { name: 'claim', persistentVolumeClaim: { claimName: name } },
      // The only one that is mounted. The pod waits for it for ever, and so needs no image and no sandbox.
      { name: 'absent', configMap: { name: `${name}-absent` } },
    ];
    const spec = idlePodSpec(node, { serviceAccountName, volumes }, ['absent']);
    return this.#ensure({ apiVersion: 'v1', kind: 'Pod', metadata: { name, namespace: this.#namespace }, spec });
  }

  async #belongings(node: string, nodeUid: string, serviceAccountName: string): Promise<Belongings> {
    const name = this.#scope.nextName();
    const metadata = { name, namespace: this.#namespace };
    const storage = { storage: '1Mi' };
    const unprovisioned = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    await Promise.all([
      this.#make({ apiVersion: 'v1', kind: 'Secret', metadata }),
      this.#make({ apiVersion: 'v1', kind: 'ConfigMap', metadata }),
      this.#make({
        apiVersion: 'v1',
        kind: 'PersistentVolume',
        metadata: { name },
        spec: { ...unprovisioned, capacity: storage, claimRef: metadata, hostPath: { path: '/var/empty' } },
      }),
      this.#make({
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata,
        spec: { ...unprovisioned, resources: { requests: storage }, volumeName: name },
      }),
      this.#make({
        apiVersion: 'storage.k8s.io/v1',
        kind: 'VolumeAttachment',
        metadata: { name },
        spec: attachmentSpec(node, name),
      }),
    ]);
    return { node, nodeUid, name, podUid: await this.#pod(node, name, serviceAccountName) };
  }

  /** Makes the object unless it is there, and returns its uid. A full quota would refuse even one that is there. */
  async #ensure(object: Specified): Promise<string> {
    const { metadata } = await this.#api.objects.read(object).catch((error: unknown) => {
      if (statusOf(error) !== 404) throw error;
      return this.#make(object);
    });
    return metadata?.uid ?? '';
  }

  #make<T extends KubernetesObject>(object: T): Promise<T> {
    this.#scope.defer(() => this.#api.remove(object, 0));
    return this.#api.apply(object);
  }
}
