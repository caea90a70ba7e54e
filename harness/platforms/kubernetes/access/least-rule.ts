import { stringify } from 'yaml';
import { accountIn } from './service-account.ts';

export interface Request {
  user: string;
  verb: string;
  apiGroup: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  /** Limits the rule to these objects. */
  resourceNames?: string[];
}

/** A controller that is refused these in one namespace needs them in that one only. Others it serves everywhere. */
const LOCAL_RESOURCES = new Set(['leases', 'configmaps', 'secrets', 'serviceaccounts']);
const RBAC = 'rbac.authorization.k8s.io';

/** A role and binding that allow this one request, as YAML that is ready to apply. */
export function leastRule({ user, verb, apiGroup, resource, subresource, namespace, resourceNames }: Request): string {
  const account = accountIn(user);
  const local = namespace !== undefined && LOCAL_RESOURCES.has(resource);
  const kind = local ? 'Role' : 'ClusterRole';
  const name = [account?.name ?? user, verb, resource, subresource ?? []]
    .flat()
    .join('-')
    .replaceAll(/[^\w.:-]/g, '-');
  const metadata = local ? { name, namespace } : { name };
  const role = {
    apiVersion: `${RBAC}/v1`,
    kind,
    metadata,
    rules: [
      {
        apiGroups: [apiGroup],
        resources: [subresource ? `${resource}/${subresource}` : resource],
        resourceNames,
        verbs: [verb],
      },
    ],
  };
  const binding = {
    apiVersion: `${RBAC}/v1`,
    kind: `${kind}Binding`,
    metadata,
    roleRef: { apiGroup: RBAC, kind, name },
    subjects: [
      account === undefined ? { apiGroup: RBAC, kind: 'User', name: user } : { kind: 'ServiceAccount', ...account },
    ],
  };
  return [role, binding]
    .map((object) => stringify(object, { lineWidth: 0 }))
    .join('---\n')
    .trimEnd();
}
