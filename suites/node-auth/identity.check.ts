import { check, fail, failOn, skip, type Finding, type Fixtures } from '../../harness/sdk/index.ts';
import type { Kubelet } from './diagnosis/kubelet-requests.ts';

export const nodesRegister = check(
  {
    id: 'node-auth/nodes-register',
    title: 'Every node registers and becomes Ready',
    why: 'A kubelet that the API server refuses never becomes a node, and nothing runs on its machine.',
    fix: 'Start the API server with --authorization-mode=Node,RBAC, and give each kubelet a node certificate.',
    reference: 'https://github.com/kubernetes/kops/issues/3551',
    needs: ['kubernetes'],
  },
  async ({ kubelets, advise }) => {
    for (const remark of await kubelets.ready()) advise(remark);
    return `Registered and Ready: ${kubelets.nodes.join(', ')}.`;
  },
);

/** Observed once for all checks: without an audit log it takes a pod on every node. */
export function kubeletIdentities({ kubelets }: Fixtures): Promise<Kubelet[]> {
  return kubelets.identities();
}

/** A binding to a group that was not seen would go unnoticed. */
export function requireKnownGroups(kubelets: Kubelet[]): void {
  const unknown = kubelets.find(({ groupsUnknown }) => groupsUnknown);
  if (!unknown) return;
  const who = `The kubelet of ${unknown.node} is the user ${unknown.user}`;
  skip(`${who}, whose groups show only in the audit log. Give the hook \`auditLog\`.`);
}

function misidentified({ node, user, groups, groupsUnknown }: Kubelet): Finding[] {
  const expected = `system:node:${node}`;
  if (user === expected && groups.includes('system:nodes')) return [];
  const outsider = user.startsWith('system:node:') ? 'named for another node' : user;
  const wrong =
    user === expected ? 'is not in the group system:nodes' : `authenticates as ${user}, and not as that node`;
  return [
    {
      key: `kubelet-identity: ${user === expected ? 'not in system:nodes' : outsider}`,
      summary: `The kubelet of ${node} ${wrong}.`,
      facts: {
        who: `${user}, in ${groupsUnknown ? 'unknown groups' : groups.join(', ')}`,
        expected: `${expected}, in system:nodes`,
      },
    },
  ];
}

export const ownIdentity = check(
  {
    id: 'node-auth/kubelet-has-its-own-identity',
    title: 'Each kubelet authenticates as system:node:<its name>',
    why: 'The Node authorizer and NodeRestriction confine only that user. Under any other, one node can act for all.',
    fix: 'Give each kubelet a certificate of its own, with CN=system:node:<its name> and O=system:nodes.',
    reference: 'https://github.com/kubernetes/kops/issues/3551',
    needs: ['kubernetes'],
    dependsOn: [nodesRegister.id],
  },
  async ({ once }) => {
    const seen = await once(kubeletIdentities);
    failOn(seen.flatMap(misidentified));
    return `The kubelets' requests came from ${seen.map(({ user }) => user).join(', ')}, in system:nodes.`;
  },
);

export const requestsAreAuthorized = check(
  {
    id: 'node-auth/requests-are-authorized',
    title: 'A user with no role is refused',
    why: 'Where every request is allowed, any node and any pod is an administrator, whatever the roles say.',
    fix: 'Start the API server with --authorization-mode=Node,RBAC, and without AlwaysAllow.',
    reference: 'https://github.com/canonical/microk8s/issues/2952',
    needs: ['kubernetes'],
  },
  async ({ grants }) => {
    const { allowed, reason } = await grants.ofAStranger();
    if (allowed) {
      fail({
        key: 'authorization: everyone is allowed',
        summary: 'The API server allows a user whom no binding names, as the mode AlwaysAllow does.',
        facts: { who: 'a made-up user in no group', allowed: 'get secrets in kube-system', ...(reason && { reason }) },
      });
    }
    return 'A made-up user in no group may not read the secrets of kube-system.';
  },
);
