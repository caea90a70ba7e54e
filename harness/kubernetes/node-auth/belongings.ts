import type { KubernetesObject, V1Pod } from '@kubernetes/client-node';
import type { Scope } from '../../checks/scope.ts';
import type { Api } from '../api.ts';
import { idlePodSpec } from '../idle-pod.ts';
import type { KubernetesSite } from '../site.ts';

/** A node's pod, secret, ConfigMap, claim, volume and attachment, which all have one name. */
export interface Belongings {
  node: string;
  nodeUid: string;
  name: string;
  podUid: string;
}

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

  /** Stands in for "another node" where there is only one. */
  async madeUpNode(): Promise<string> {
    const name = this.#scope.nextName();
    const labels = { 'node.kubernetes.io/exclude-from-external-load-balancers': 'true' };
    const spec = { taints: [{ key: 'seatrial.test/made-up', effect: 'NoSchedule' }] };
    await this.#make({ apiVersion: 'v1', kind: 'Node', metadata: { name, labels }, spec });
    return name;
  }

  async belongings(node: string, serviceAccountName: string): Promise<Belongings> {
    const name = this.#scope.nextName();
    const metadata = { name, namespace: this.#namespace };
    const storage = { storage: '1Mi' };
    const unprovisioned = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
    const volumes = [
      { name: 'secret', secret: { secretName: name } },
      { name: 'config', configMap: { name } },
      { name: 'claim', persistentVolumeClaim: { claimName: name } },
      // The only one that is mounted. The pod waits for it for ever, and so needs no image and no sandbox.
      { name: 'absent', configMap: { name: `${name}-absent` } },
    ];
    const [{ metadata: nodeMetadata }] = await Promise.all([
      this.#api.core.readNode({ name: node }),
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
    const spec = idlePodSpec(node, { serviceAccountName, volumes }, ['absent']);
    const pod = await this.#make<V1Pod>({ apiVersion: 'v1', kind: 'Pod', metadata, spec });
    return { node, nodeUid: nodeMetadata?.uid ?? '', name, podUid: pod.metadata?.uid ?? '' };
  }

  #make<T extends KubernetesObject>(object: T): Promise<T> {
    this.#scope.defer(() => this.#api.remove(object, 0));
    return this.#api.apply(object);
  }
}
