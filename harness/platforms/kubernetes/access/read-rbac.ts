import type { Kube } from '../kube.ts';
import type { ObjectOf } from '../objects.ts';
import { resolveRbac } from './bindings.ts';
import { RBAC } from './least-rule.ts';

/** Every role and binding of the cluster. A binding whose role does not exist has no rules. */
export async function readRbac(reader: Pick<Kube, 'collect'>): Promise<ReturnType<typeof resolveRbac>> {
  const read = <Kind extends string>(kind: Kind): Promise<ObjectOf<Kind>[]> =>
    // Their metadata is most of their size.
    reader.collect({ apiVersion: `${RBAC}/v1`, kind }, (object) => [
      { ...object, metadata: { name: object.metadata?.name, namespace: object.metadata?.namespace } },
    ]);
  const [clusterBindings, bindings, clusterRoles, roles] = await Promise.all([
    read('ClusterRoleBinding'),
    read('RoleBinding'),
    read('ClusterRole'),
    read('Role'),
  ]);
  return resolveRbac([...clusterBindings, ...bindings], [...clusterRoles, ...roles]);
}
