import { accountIdentity, allows, isSubject, permissionText, permissionTo } from '../../../harness/sdk/index.ts';
import type { CloudLoop, CloudNeed, Identity, Permission, RoleBinding } from '../../../harness/sdk/index.ts';
import type { Credentials } from '../fixtures/setup.ts';
import type { ProviderNeed } from '../spec/providers.ts';

/** Someone that a cloud controller acts as. */
export interface Actor extends Identity {
  name: string;
  namespace: string;
}

/** What decides which requests a cloud controller makes. */
export interface Behaviour {
  /** Who it is when it starts. */
  root: Actor;
  loops: CloudLoop[];
  lease: { name: string; namespace: string } | undefined;
  /** Whether it must read the cluster's client authorities in order to start. */
  readsAuthorities: boolean;
  /** Whether callers of its metrics are meant to get through, and only by a review. */
  checksCallers: boolean;
  clientName: string | undefined;
  needs: ProviderNeed[];
}

export interface Requirement {
  who: Actor;
  permission: Permission;
  /** The provider's own binary would make it. Ours need not, so only an access review can tell. */
  declared: boolean;
}

/** Each loop's names in --controllers, its account, and what it asks for beside its informers and events. */
export const LOOPS: Record<CloudLoop, { names: string[]; account: string; requests: string[] }> = {
  node: {
    names: ['cloud-node-controller', 'cloud-node'],
    account: 'node-controller',
    requests: ['update nodes', 'patch nodes/status'],
  },
  'node-lifecycle': {
    names: ['cloud-node-lifecycle-controller', 'cloud-node-lifecycle'],
    account: 'node-controller',
    requests: ['get nodes', 'patch nodes', 'delete nodes'],
  },
  service: {
    names: ['service-lb-controller', 'service'],
    account: 'service-controller',
    requests: ['patch services/status', 'create events', 'patch events'],
  },
  route: { names: ['node-route-controller', 'route'], account: 'route-controller', requests: ['patch nodes/status'] },
};

export const REVIEWS = [
  'create tokenreviews.authentication.k8s.io',
  'create subjectaccessreviews.authorization.k8s.io',
];

export function accountActor(name: string, namespace = 'kube-system'): Actor {
  return { ...accountIdentity(namespace, name), name, namespace };
}

/** The accounts in kube-system that it acts as beside its own. The library creates those that are missing. */
export function clientsOf({ loops, clientName }: Behaviour, credentials: Credentials): string[] {
  if (credentials === 'shared') return [];
  return [...new Set([...loops.map((loop) => LOOPS[loop].account), ...(clientName === undefined ? [] : [clientName])])];
}

function permissionsIn({ apiGroups, resources, verbs, resourceNames, namespace }: CloudNeed): Permission[] {
  return apiGroups.flatMap((apiGroup) =>
    resources.flatMap((resource) =>
      verbs.flatMap((verb) =>
        (resourceNames ?? [undefined]).map((name) => {
          const permission = permissionTo(verb, resource);
          return { ...permission, apiGroup: permission.apiGroup || apiGroup, namespace, name };
        }),
      ),
    ),
  );
}

/** Whether the provider writes on Services, as OCCM does. Our controller then does so too. */
export function annotates({ needs }: Behaviour): boolean {
  return needs.flatMap(permissionsIn).some((permission) => permissionText(permission) === 'patch services');
}

/** All that it needs. `present` are the accounts that kube-system has before it starts. */
export function requirementsOf(behaviour: Behaviour, credentials: Credentials, present: string[]): Requirement[] {
  const { root, loops, lease, clientName } = behaviour;
  const needs = behaviour.needs.filter(({ byInformer }) => !byInformer);
  const all: Requirement[] = [];
  const need = (who: Actor, requests: string[], where: Partial<Permission> = {}, declared = false): void => {
    for (const [verb = '', resource = ''] of requests.map((request) => request.split(' '))) {
      all.push({ who, permission: { ...permissionTo(verb, resource), ...where }, declared });
    }
  };
  const actorFor = (client: string): Actor => (credentials === 'shared' ? root : accountActor(client));
  const namespace = 'kube-system';

  if (behaviour.readsAuthorities) {
    const name = 'extension-apiserver-authentication';
    need(root, ['get configmaps', 'list configmaps', 'watch configmaps'], { namespace, name });
  }
  if (behaviour.checksCallers) need(root, REVIEWS);
  if (lease) {
    need(root, ['get leases.coordination.k8s.io', 'update leases.coordination.k8s.io'], lease);
    need(root, ['create leases.coordination.k8s.io', 'create events'], { namespace: lease.namespace });
  }
  for (const name of clientsOf(behaviour, credentials)) {
    need(root, ['get serviceaccounts'], { namespace, name });
    if (!present.includes(name)) need(root, ['create serviceaccounts'], { namespace });
    if (name !== clientName || needs.length > 0) {
      need(root, ['create serviceaccounts/token'], { namespace, name }, name === clientName);
    }
  }
  const ofInformers = behaviour.needs.filter(({ byInformer }) => byInformer).flatMap(permissionsIn);
  all.push(...ofInformers.map((permission) => ({ who: root, permission, declared: true })));
  for (const loop of loops) {
    const who = actorFor(LOOPS[loop].account);
    need(root, ['list nodes', 'watch nodes', ...(loop === 'service' ? ['list services', 'watch services'] : [])]);
    need(who, LOOPS[loop].requests);
    // Events about nodes go there.
    if (loop.startsWith('node')) need(who, ['create events'], { namespace: 'default' });
  }
  if (credentials === 'shared' || clientName !== undefined) {
    const who = actorFor(clientName ?? '');
    all.push(...needs.flatMap(permissionsIn).map((permission) => ({ who, permission, declared: true })));
  }
  return [...new Map(all.map((one) => [`${one.who.user} ${permissionText(one.permission)}`, one])).values()];
}

/** Whether the binding's role allows it, whoever is bound. */
export function isGranted({ who, permission }: Requirement, bindings: RoleBinding[]): boolean {
  return bindings.some((one) => one.subjects.some((subject) => isSubject(subject, who)) && allows(one, permission));
}

/** `A may get x, list y; B may …` */
export function requirementsText(requirements: Requirement[]): string {
  const users = [...new Set(requirements.map(({ who }) => who.user))];
  const textsOf = (user: string): string[] =>
    requirements.filter(({ who }) => who.user === user).map(({ permission }) => permissionText(permission));
  return users.map((user) => `${user} may ${textsOf(user).join(', ')}`).join('; ');
}
