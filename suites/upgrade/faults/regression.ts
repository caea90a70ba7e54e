import type { V1ClusterRole, V1VolumeAttachment } from '@kubernetes/client-node';
import type { ClusterContext } from '../../../harness/sdk/cluster-context.ts';
import { notYet } from '../../../harness/process/waiting.ts';
import { Scope } from '../../../harness/sdk/scope.ts';
import { Api } from '../../../harness/platforms/kubernetes/api.ts';

const ROLE = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' };
const ATTACHMENT = { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment' };

/** What a bad release does to a cluster that had worked. */
export class Regression {
  readonly #api: Api;

  constructor({ connection }: ClusterContext) {
    if (connection.platform !== 'kubernetes') throw new Error('This fault needs a Kubernetes cluster.');
    this.#api = new Api(connection.kubeconfig);
  }

  /** Takes a verb out of the rules about this resource, in every ClusterRole whose name matches. */
  async revoke(roles: RegExp, verb: string, resource: string): Promise<void> {
    const { items } = await this.#api.objects.list<V1ClusterRole>(ROLE.apiVersion, ROLE.kind);
    for (const { metadata: { name = '' } = {}, rules = [] } of items) {
      if (!roles.test(name)) continue;
      const kept = rules
        .map((rule) =>
          rule.resources?.includes(resource) ? { ...rule, verbs: rule.verbs.filter((one) => one !== verb) } : rule,
        )
        .filter(({ verbs }) => verbs.length > 0);
      await this.#api.merge({ ...ROLE, metadata: { name }, rules: kept });
    }
  }

  /** Returns when the drivers have been asked to detach. */
  async deleteAttachments(): Promise<void> {
    const list = async (): Promise<V1VolumeAttachment[]> =>
      (await this.#api.objects.list<V1VolumeAttachment>(ATTACHMENT.apiVersion, ATTACHMENT.kind)).items;
    for (const { metadata } of await list()) await this.#api.remove({ ...ATTACHMENT, metadata });
    await new Scope().waitFor('the attachers to act on the deletions', async () => {
      const untried = (await list()).filter(
        ({ metadata, status }) => metadata?.deletionTimestamp && !status?.detachError,
      );
      return untried.length === 0 || notYet(untried.map(({ metadata }) => metadata?.name).join(', '));
    });
  }
}
