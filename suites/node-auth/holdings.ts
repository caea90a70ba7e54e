import { check, failOn, type Answer, type Finding } from '../../harness/checks/index.ts';
import { harmsOfAnonymous, harmsOfBootstrappers, harmsOfNodes } from './harms.ts';
import { ownIdentity, requestsAreAuthorized } from './identity.ts';

const REFERENCE = 'https://kubernetes.io/docs/concepts/security/rbac-good-practices/';

export const nodesHoldNothingHarmful = check(
  {
    id: 'node-auth/nodes-hold-nothing-harmful',
    title: 'No binding lets a node take over workloads or the cluster',
    why: 'The Node authorizer never denies, so any role that reaches a node, by any of its groups, widens what it may do.',
    fix: 'Take the nodes out of the binding.',
    reference: REFERENCE,
    needs: ['kubernetes'],
    dependsOn: [ownIdentity.id],
  },
  async ({ kubelets, grants }) => {
    const seen = await kubelets.identities();
    failOn(await grants.harmful('nodes', seen, harmsOfNodes));
    return `No binding gives any of ${harmsOfNodes.length} harmful powers to a kubelet's user or groups.`;
  },
);

export const bootstrappersHoldNothingHarmful = check(
  {
    id: 'node-auth/bootstrappers-hold-nothing-harmful',
    title: 'No binding gives a bootstrap token more than joining takes',
    why: 'A join token lies in user data and scripts, and NodeRestriction does not confine it.',
    fix: 'Take the bootstrap group out of the binding.',
    reference: REFERENCE,
    needs: ['kubernetes'],
  },
  async ({ grants }) => {
    const identities = await grants.bootstrappers();
    failOn(await grants.harmful('bootstrap tokens', identities, harmsOfBootstrappers));
    const groups = [...new Set(identities.flatMap((identity) => identity.groups))].join(', ');
    return `No binding gives any of ${harmsOfBootstrappers.length} harmful powers to ${groups}.`;
  },
);

const ANONYMOUS = { user: 'system:anonymous', groups: ['system:unauthenticated'] };

function servedAnonymously({ request, status }: Answer): Finding {
  return {
    key: `anonymous-allowed: ${request}`,
    summary: 'The API server serves a request with no credentials.',
    facts: { served: `${request} (${status})` },
  };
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
    if (answers.every(({ status }) => status === 401)) return 'Anonymous requests are not accepted at all (401).';

    const granted = await grants.harmful('anonymous requests', [ANONYMOUS], harmsOfAnonymous);
    failOn([...granted, ...answers.filter(({ status }) => status < 300).map(servedAnonymously)]);
    const unclear = answers.find(({ status }) => status !== 401 && status !== 403);
    if (unclear) throw new Error(`An anonymous ${unclear.request} was answered ${unclear.status} ${unclear.message}`);
    return 'Anonymous requests for secrets, pods and nodes are refused (403), and no binding gives them a harmful power.';
  },
);
