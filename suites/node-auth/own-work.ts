import { check, failOn, type Attempt, type Check, type CheckInfo } from '../../harness/checks/index.ts';
import type { Finding, NodeAction } from '../../harness/checks/index.ts';
import { nodesRegister } from './identity.ts';
import { actingAsKubelets, attemptAll, eachKubelet, requireClear, wasServed, wasUnauthorized } from './stage.ts';

/** A ValidatingAdmissionPolicy answers 422 unless it is told otherwise, and a webhook 400. */
function wasRefused({ status, message }: Attempt): boolean {
  return (status === 403 && !message.includes('cannot impersonate')) || /denied (the )?request/.test(message);
}

function refusal(attempt: Attempt): Finding {
  const { kubelet, action, request, message } = attempt;
  return {
    key: `node-refused: ${action}`,
    summary: `A node may not ${action}.`,
    facts: { who: kubelet.user, request, answer: message },
    ...(!wasUnauthorized(attempt) && { fix: 'An admission plugin or policy refuses this: see its message.' }),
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
    async ({ once }) => {
      const scene = await once(actingAsKubelets);
      const attempts = await attemptAll(scene.stage, actions);
      failOn(attempts.filter(wasRefused).map(refusal));
      requireClear(attempts, wasServed);
      return eachKubelet(scene, 'allowed', actions);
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
