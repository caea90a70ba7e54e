import type { KubernetesObject, V1Pod, V1PodSpec } from '@kubernetes/client-node';
import type { Scope } from '../../checks/scope.ts';
import type { Api } from '../api.ts';
import { WORKLOAD_NAMESPACE } from '../site.ts';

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

/** Fit for any Pod Security level, so that nothing but the rule under test refuses it. */
export function idlePodSpec(nodeName: string, more: Partial<V1PodSpec> = {}, mounts: string[] = []): V1PodSpec {
  const container = {
    name: 'idle',
    image: 'seatrial.invalid/never-started',
    imagePullPolicy: 'Never',
    volumeMounts: mounts.map((name) => ({ name, mountPath: `/${name}` })),
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  };
  const securityContext = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
  return { nodeName, containers: [container], securityContext, tolerations: [{ operator: 'Exists' }], ...more };
}

export function attachmentSpec(nodeName: string, persistentVolumeName: string): object {
  return { attacher: 'nobody.seatrial.test', nodeName, source: { persistentVolumeName } };
}

/** Makes objects that last as long as a scope. */
export class Furnisher {
  readonly #api: Api;
  readonly #scope: Scope;

  constructor(api: Api, scope: Scope) {
    this.#api = api;
    this.#scope = scope;
  }

  async account(): Promise<string> {
    const metadata = { name: this.#scope.nextName(), namespace: WORKLOAD_NAMESPACE };
    await this.#make({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
    return metadata.name;
  }

  /** Stands in for "another node" where there is only one. */
  async madeUpNode(): Promise<string> {
    const name = this.#scope.nextName();
    const spec = { taints: [{ key: 'seatrial.test/made-up', effect: 'NoSchedule' }] };
    await this.#make({ apiVersion: 'v1', kind: 'Node', metadata: { name }, spec });
    return name;
  }

  async belongings(node: string, serviceAccountName: string): Promise<Belongings> {
    const name = this.#scope.nextName();
    const metadata = { name, namespace: WORKLOAD_NAMESPACE };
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
