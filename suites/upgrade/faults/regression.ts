// What a bad release does to a cluster that had worked.
import { notYet, type Fixtures, type Kube } from '../../../harness/sdk/index.ts';

const ROLE = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' } as const;
const ATTACHMENT = { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment' } as const;

/** Takes a verb out of the rules about this resource, in every ClusterRole whose name matches. */
export async function revoke(kube: Kube, roles: RegExp, verb: string, resource: string): Promise<void> {
  for (const { metadata: { name = '' } = {}, rules } of await kube.list(ROLE)) {
    if (!roles.test(name)) continue;
    const kept = (rules ?? [])
      .map((rule) =>
        rule.resources?.includes(resource) ? { ...rule, verbs: rule.verbs.filter((one) => one !== verb) } : rule,
      )
      .filter(({ verbs }) => verbs.length > 0);
    await kube.patch({ ...ROLE, metadata: { name }, rules: kept });
  }
}

/** Returns when the drivers have been asked to detach. */
export async function deleteAttachments({ kube, waitFor }: Fixtures): Promise<void> {
  for (const attachment of await kube.list(ATTACHMENT)) await kube.delete(attachment);
  await waitFor('the attachers to act on the deletions', async () => {
    const all = await kube.list(ATTACHMENT);
    const untried = all.filter(({ metadata, status }) => metadata?.deletionTimestamp && !status?.detachError);
    return untried.length === 0 || notYet(untried.map(({ metadata }) => metadata?.name).join(', '));
  });
}
