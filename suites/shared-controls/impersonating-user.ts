import { KubeConfig } from '@kubernetes/client-node';
import type { Connection } from '../../harness/sdk/connection.ts';
import { notYet } from '../../harness/process/waiting.ts';
import { Scope, uniqueName } from '../../harness/sdk/scope.ts';
import { permissionTo } from '../../harness/platforms/kubernetes/access/bindings.ts';
import { Api } from '../../harness/platforms/kubernetes/api.ts';
import { decide } from '../../harness/platforms/kubernetes/access/raw-client.ts';
import type { Route } from '../../harness/sdk/control.ts';
import { writeKubeconfig } from './kubernetes-front-end.ts';

const RBAC = 'rbac.authorization.k8s.io';

/** A kubeconfig whose user is an administrator only by `as-groups`: the user of its `as` has no role. */
export async function asImpersonatingUser(connection: Connection, directory: string): Promise<Route> {
  if (connection.platform !== 'kubernetes') throw new Error('This control is for a Kubernetes cluster.');
  const api = new Api(connection.kubeconfig);
  const group = uniqueName('operators');
  await api.apply({
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name: group },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ apiGroup: RBAC, kind: 'Group', name: group }],
  });
  const identity = { user: 'release-operator', groups: [group] };
  await new Scope().waitFor(
    `the binding ${group}`,
    async () => (await decide(api, identity, permissionTo('list', 'nodes'))).allowed || notYet('it is not in force'),
  );

  const config = new KubeConfig();
  config.loadFromFile(connection.kubeconfig);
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
    connection: { ...connection, kubeconfig },
    describe: () => [`The kubeconfig's user acts as ${identity.user}, in the group ${group}.`],
    [Symbol.asyncDispose]: () => Promise.resolve(),
  };
}
