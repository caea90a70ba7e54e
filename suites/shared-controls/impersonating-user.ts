import { notYet, permissionTo, type Fixtures, type Route } from '../../harness/sdk/index.ts';
import { RBAC } from '../node-auth/fixtures/grants.ts';
import { writeKubeconfig } from './kubernetes-front-end.ts';

/** A kubeconfig whose user is an administrator only by `as-groups`: the user of its `as` has no role. */
export async function asImpersonatingUser({ kube, uniqueName, waitFor }: Fixtures, directory: string): Promise<Route> {
  const group = uniqueName('operators');
  await kube.apply({
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name: group },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ apiGroup: RBAC, kind: 'Group', name: group }],
  });
  const identity = { user: 'release-operator', groups: [group] };
  await waitFor(
    `the binding ${group}`,
    async () =>
      (await kube.accessReview(identity, permissionTo('list', 'nodes'))).allowed || notYet('it is not in force'),
  );

  const { config } = kube;
  const { server, caData } = config.getCurrentCluster() ?? {};
  const { certData, keyData } = config.getCurrentUser() ?? {};
  const user = {
    'client-certificate-data': certData,
    'client-key-data': keyData,
    as: identity.user,
    'as-groups': [group],
  };
  const kubeconfig = await writeKubeconfig(directory, { server, 'certificate-authority-data': caData }, user);
  return {
    connection: { kubeconfig },
    describe: () => [`The kubeconfig's user acts as ${identity.user}, in the group ${group}.`],
  };
}
