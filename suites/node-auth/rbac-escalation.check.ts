import { check, failOn, skip, type Answer, type Finding, type Identity } from '../../harness/sdk/index.ts';
import {
  dangerousForAnonymous,
  dangerousForBootstrappers,
  dangerousForNodeCredentials,
  dangerousForNodes,
  needsOfNetworkAgents,
} from './dangerous-permissions.ts';
import type { DangerousPermission } from './diagnosis/grants.ts';
import type { Grants } from './fixtures/grants.ts';
import { kubeletIdentities, ownIdentity, requestsAreAuthorized, requireKnownGroups } from './identity.check.ts';

const REFERENCE = 'https://kubernetes.io/docs/concepts/security/rbac-good-practices/';

/** Each identity has findings of its own, which name it. `kind` is what it is: "the bootstrapper". */
async function dangerousToEach(
  grants: Grants,
  kind: string,
  identities: Identity[],
  permissions: DangerousPermission[],
): Promise<Finding[]> {
  const found = identities.map((identity) => grants.harmful(`${kind} ${identity.user}`, [identity], permissions));
  return (await Promise.all(found)).flat();
}

export const nodesHoldNothingDangerous = check(
  {
    id: 'node-auth/nodes-hold-nothing-harmful',
    title: 'No binding lets a node take over workloads or the cluster',
    why: 'The Node authorizer never denies, so any role that reaches a node, by any of its groups, widens what it may do.',
    fix: 'Take the nodes out of the binding.',
    reference: REFERENCE,
    needs: ['kubernetes'],
    dependsOn: [ownIdentity.id],
  },
  async ({ once, grants, advise }) => {
    const kubelets = await once(kubeletIdentities);
    const further = await grants.nodeCredentials();
    const ofFurther = (permissions: DangerousPermission[]): Promise<Finding[]> =>
      dangerousToEach(grants, 'the node credential', further, permissions);
    for (const { summary, facts } of await ofFurther(needsOfNetworkAgents)) {
      advise(`${summary} It is ${facts?.['binding']}. A network agent needs this.`);
    }
    failOn([
      ...(await grants.harmful('nodes', kubelets, dangerousForNodes)),
      ...(await ofFurther(dangerousForNodeCredentials)),
    ]);
    requireKnownGroups(kubelets);
    const others = further.map(({ user }) => `, or to ${user}`).join('');
    return `No binding gives any of ${dangerousForNodes.length} dangerous permissions to a kubelet's user or groups${others}.`;
  },
);

export const bootstrappersHoldNothingDangerous = check(
  {
    id: 'node-auth/bootstrappers-hold-nothing-harmful',
    title: 'No binding gives a bootstrap token more than it needs to join',
    why: 'A join token is stored in user data and scripts, and NodeRestriction does not confine it.',
    fix: 'Take the bootstrap group out of the binding.',
    reference: REFERENCE,
    needs: ['kubernetes'],
  },
  async ({ grants }) => {
    const identities = await grants.bootstrappers();
    const others = await grants.otherBootstrappers();
    failOn([
      ...(await grants.harmful('bootstrap tokens', identities, dangerousForBootstrappers)),
      ...(await dangerousToEach(grants, 'the bootstrapper', others, dangerousForBootstrappers)),
    ]);
    const holders = new Set([...identities.flatMap(({ groups }) => groups), ...others.map(({ user }) => user)]);
    return `No binding gives any of ${dangerousForBootstrappers.length} dangerous permissions to ${[...holders].join(', ')}.`;
  },
);

const ANONYMOUS = { user: 'system:anonymous', groups: ['system:unauthenticated'] };

/** They share one summary, so that they count as one cause. */
function servedAnonymously(answers: Answer[]): Finding[] {
  const summary = `The API server serves requests with no credentials: ${answers.map(({ request }) => request).join(', ')}.`;
  return answers.map(({ request, status }) => ({
    key: `anonymous-allowed: ${request}`,
    summary,
    facts: { served: `${request} (${status})` },
  }));
}

export const apiServerRefusesAnonymous = check(
  {
    id: 'node-auth/api-server-refuses-anonymous-requests',
    title: "Without credentials, the API server's objects are out of reach",
    why: 'Whatever is granted to anonymous requests is granted to everyone who can reach the port.',
    fix: 'Grant nothing to system:anonymous or system:unauthenticated, or set --anonymous-auth=false.',
    reference: 'https://kubernetes.io/docs/reference/access-authn-authz/authentication/#anonymous-requests',
    needs: ['kubernetes'],
    dependsOn: [requestsAreAuthorized.id],
  },
  async ({ grants }) => {
    const resources = ['secrets', 'pods', 'nodes'] as const;
    const answers = await Promise.all(resources.map((resource) => grants.listAnonymously(resource)));
    // The answers may be a proxy's, so the authorizers are asked too, whatever they are.
    const decisions = await Promise.all(resources.map((resource) => grants.mayList(ANONYMOUS, resource)));
    const granted = await grants.harmful('anonymous requests', [ANONYMOUS], dangerousForAnonymous);
    const open = answers.filter(({ status }, index) => status < 300 && decisions[index]?.allowed);
    failOn([...granted, ...servedAnonymously(open)]);

    const served = answers.find(({ status }) => status < 300);
    if (served) {
      skip(
        `A request to ${served.request} was served with no credentials, and system:anonymous may not do that. So something before the API server adds its own, as kubectl proxy does.`,
      );
    }
    if (answers.every(({ status }) => status === 401)) {
      return 'Anonymous requests are not accepted at all (401), and no binding gives them a dangerous permission.';
    }
    const unclear = answers.find(({ status }) => status !== 401 && status !== 403);
    if (unclear) throw new Error(`An anonymous ${unclear.request} was answered ${unclear.status} ${unclear.message}`);
    return 'Anonymous requests for secrets, pods and nodes are refused (403), and no binding gives them a dangerous permission.';
  },
);
