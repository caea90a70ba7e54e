import type { KubernetesObject, V1ObjectMeta, V1ResourceAttributes } from '@kubernetes/client-node';
import type { Api } from '../api.ts';
import { isAllowed } from './access.ts';
import { RBAC } from './stand-in.ts';

const ACCOUNT = 'observer';

/**
 * The account with which our controller writes its ledger and calls its own metrics, so that neither
 * takes a permission from the installation under test. Its namespace and its ledger share one name.
 */
export class Observer {
  readonly #api: Api;
  readonly #name: string;

  constructor(api: Api, name: string) {
    this.#api = api;
    this.#name = name;
  }

  /** One of each RBAC kind: an authorizer that has seen these has seen every earlier change too. */
  manifests(): KubernetesObject[] {
    const name = this.#name;
    const grant = (
      kind: string,
      metadata: V1ObjectMeta,
      rule: object,
    ): (KubernetesObject & Record<string, unknown>)[] => [
      { apiVersion: `${RBAC}/v1`, kind, metadata, rules: [rule] },
      {
        apiVersion: `${RBAC}/v1`,
        kind: `${kind}Binding`,
        metadata,
        roleRef: { apiGroup: RBAC, kind, name: metadata.name },
        subjects: [{ kind: 'ServiceAccount', name: ACCOUNT, namespace: name }],
      },
    ];
    const ledgerRule = { apiGroups: [''], resources: ['configmaps'], resourceNames: [name], verbs: ['patch'] };
    return [
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: ACCOUNT, namespace: name } },
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: name } },
      ...grant('Role', { name: ACCOUNT, namespace: name }, ledgerRule),
      ...grant('ClusterRole', { name: `${name}-${ACCOUNT}` }, { nonResourceURLs: ['/metrics'], verbs: ['get'] }),
    ];
  }

  async token(): Promise<string> {
    const { status } = await this.#api.core.createNamespacedServiceAccountToken({
      name: ACCOUNT,
      namespace: this.#name,
      body: { spec: { audiences: [], expirationSeconds: 3600 } },
    });
    if (!status?.token) throw new Error('The API server issued no token for the observer of the cloud controller.');
    return status.token;
  }

  /** Which of its two grants the authorizer honours now. */
  async access(): Promise<{ ledger: boolean; metrics: boolean }> {
    const name = this.#name;
    const resourceAttributes: V1ResourceAttributes = { verb: 'patch', resource: 'configmaps', namespace: name, name };
    const user = `system:serviceaccount:${name}:${ACCOUNT}`;
    const [ledger, metrics] = await Promise.all([
      isAllowed(this.#api, { user, resourceAttributes }),
      isAllowed(this.#api, { user, nonResourceAttributes: { verb: 'get', path: '/metrics' } }),
    ]);
    return { ledger, metrics };
  }
}
