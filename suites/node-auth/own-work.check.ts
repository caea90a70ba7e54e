import { check, failOn, type Check, type CheckInfo, type Finding } from '../../harness/sdk/index.ts';
import { actingAsKubelets, attemptAll, eachKubelet, requireClear, wasServed, wasUnauthorized } from './attempts.ts';
import type { Attempt } from './fixtures/node-access.ts';
import type { NodeAction } from './fixtures/node-actions.ts';
import { nodesRegister } from './identity.check.ts';

/** By the authorizers, or by NodeRestriction, whose refusals all speak of the node. */
function wasRefused(attempt: Attempt): boolean {
  const { status, message, refusedByPolicy } = attempt;
  if (refusedByPolicy || message.includes('cannot impersonate')) return false;
  return wasUnauthorized(attempt) || (status === 403 && /is forbidden: .*\bnode\b/.test(message));
}

/** The pod is seatrial's own, so a policy that refuses it says nothing against the node, which was let through. */
function onlyOurPodWasRefused({ action, refusedByPolicy }: Attempt): boolean {
  return action === 'create a mirror pod' && refusedByPolicy === true;
}

function refusal(attempt: Attempt): Finding {
  const { kubelet, action, request, message } = attempt;
  return {
    key: `node-refused: ${action}`,
    summary: `${kubelet.user} may not ${action}.`,
    facts: { who: kubelet.user, request, answer: message },
    ...(!wasUnauthorized(attempt) && { fix: 'An admission plugin refuses this: see its message.' }),
  };
}

function mayDo(info: Pick<CheckInfo, 'id' | 'title' | 'why'>, actions: NodeAction[]): Check {
  return check(
    {
      ...info,
      fix: 'Start the API server with --authorization-mode=Node,RBAC. Bind no role to system:nodes in its place.',
      reference: 'https://kubernetes.io/docs/reference/access-authn-authz/node/',
      needs: ['kubernetes'],
      dependsOn: [nodesRegister.id],
    },
    async ({ once, advise }) => {
      const acting = await once(actingAsKubelets);
      const attempts = await attemptAll(acting.access, actions);
      failOn(attempts.filter(wasRefused).map(refusal));
      requireClear(attempts, (attempt) => wasServed(attempt) || onlyOurPodWasRefused(attempt));
      const refused = attempts.find(onlyOurPodWasRefused);
      if (refused) {
        const who = `The authorizers and NodeRestriction let ${refused.kubelet.user} create a mirror pod`;
        advise(`${who}, and a policy or quota then refused that pod: ${refused.message}`);
      }
      return eachKubelet(acting, 'allowed', actions);
    },
  );
}

export const nodesCanRead = mayDo(
  {
    id: 'node-auth/nodes-can-read-what-their-pods-use',
    title: 'A node can read the secrets, ConfigMaps, volumes and tokens of its pods',
    why: 'A pod never starts while its kubelet is refused something that it mounts.',
  },
  [
    'read its Node',
    'list its pods',
    'read a secret of its pod',
    'list a secret of its pod by name',
    'read a ConfigMap of its pod',
    'read a claim of its pod',
    'read a volume of its pod',
    'read an attachment to itself',
    'get a token for its pod',
  ],
);

export const nodesCanWrite = mayDo(
  {
    id: 'node-auth/nodes-can-manage-their-own-objects',
    title: 'A node can write its own Node, lease, CSINode and pods',
    why: 'A node that cannot report is taken for dead, and its pods never finish or go away.',
  },
  [
    'label its Node',
    'report its status',
    'renew its lease',
    'update its CSINode',
    'report on its pod',
    'report on a claim of its pod',
    'create a mirror pod',
    'delete its pod',
    'evict its pod',
  ],
);
