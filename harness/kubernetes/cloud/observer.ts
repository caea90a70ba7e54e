import { AuthorizationV1Api, type V1ResourceAttributes, type V1SubjectAccessReviewSpec } from '@kubernetes/client-node';
import type { Api } from '../api.ts';
import type { Manifest } from './manifests.ts';

const RBAC = 'rbac.authorization.k8s.io';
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
  manifests(): Manifest[] {
    const name = this.#name;
    const grant = (kind: string, metadata: Manifest['metadata'], rule: object): Manifest[] => [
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
    const [ledger, metrics] = await Promise.all([
      this.#may({ resourceAttributes }),
      this.#may({ nonResourceAttributes: { verb: 'get', path: '/metrics' } }),
    ]);
    return { ledger, metrics };
  }

  async #may(
    request: Pick<V1SubjectAccessReviewSpec, 'resourceAttributes' | 'nonResourceAttributes'>,
  ): Promise<boolean> {
    const spec = { ...request, user: `system:serviceaccount:${this.#name}:${ACCOUNT}` };
    const client = this.#api.config.makeApiClient(AuthorizationV1Api);
    return (await client.createSubjectAccessReview({ body: { spec } })).status?.allowed ?? false;
  }
}
