import { check, failOn, unsupported, type Check, type CheckInfo, type Finding } from '../../harness/sdk/index.ts';
import {
  actingAsKubelets,
  attemptAll,
  eachKubelet,
  requireClear,
  servedText,
  wasServed,
  wasUnauthorized,
} from './attempts.ts';
import type { ActingKubelets } from './attempts.ts';
import type { DangerousPermission } from './diagnosis/grants.ts';
import type { Attempt, Protection } from './fixtures/node-access.ts';
import type { NodeAction } from './fixtures/node-actions.ts';
import { ownIdentity, requestsAreAuthorized } from './identity.check.ts';
import { nodesCanRead } from './own-work.check.ts';
import * as dangerous from './dangerous-permissions.ts';

interface Row extends Pick<CheckInfo, 'id' | 'title' | 'why' | 'reference'> {
  /** Each is tried as every kubelet, and the authorizers must refuse it. */
  actions: NodeAction[];
  /** The same permissions are looked for in every binding: one for another namespace or name escapes the attempts. */
  permissions: DangerousPermission[];
  protection?: Protection;
  /** Judged, and not blocked, when kubelets have the wrong identity: it shows what that identity costs. */
  judgedUnderAnyIdentity?: boolean;
}

const rows: Row[] = [
  {
    id: 'node-auth/nodes-cannot-create-attachments',
    title: 'A node cannot create, change or delete VolumeAttachments',
    why: 'NodeRestriction does not look at attachments, so a node that may write them can take any volume.',
    reference: 'https://github.com/k3s-io/k3s/issues/732',
    actions: ['create an attachment', 'mark an attachment as attached', 'delete a foreign attachment'],
    permissions: [dangerous.takeVolumes, dangerous.detachVolumes],
    judgedUnderAnyIdentity: true,
  },
  {
    id: 'node-auth/nodes-cannot-read-unrelated-secrets',
    title: 'A node cannot read a secret that none of its pods uses',
    why: 'Otherwise whoever breaks into one node has the credentials of every workload.',
    reference: 'https://github.com/kubernetes/kops/issues/3551',
    actions: ['read a foreign secret', 'list the secrets of a namespace', 'list all secrets'],
    permissions: [dangerous.readSecrets],
    judgedUnderAnyIdentity: true,
  },
  {
    id: 'node-auth/nodes-cannot-read-unrelated-configmaps',
    title: 'A node cannot read a ConfigMap that none of its pods uses',
    why: "Otherwise one node can read every workload's configuration.",
    actions: ['read a foreign ConfigMap', 'list all ConfigMaps'],
    permissions: [dangerous.readConfigMaps],
  },
  {
    id: 'node-auth/nodes-cannot-write-secrets-or-configmaps',
    title: 'A node cannot write secrets or ConfigMaps, even those of its pods',
    why: 'Pods on other nodes use the same ones, and would run what one node wrote.',
    actions: ['change a secret of its pod', 'change a ConfigMap of its pod'],
    permissions: [dangerous.writeSecrets, dangerous.writeConfigMaps],
  },
  {
    id: 'node-auth/nodes-cannot-reach-unrelated-volumes',
    title: "A node has no access to other nodes' claims, volumes and attachments",
    why: 'They say where the data of other workloads is, and how to mount it.',
    actions: [
      'read a foreign claim',
      'read a foreign volume',
      'read a foreign attachment',
      'list all volumes',
      'report on a foreign claim',
    ],
    permissions: [dangerous.readVolumes, dangerous.reportOnClaims],
  },
  {
    id: 'node-auth/nodes-cannot-read-other-nodes-or-their-pods',
    title: 'A node reads only its own Node and its own pods',
    why: 'The pods of other nodes show their commands and environment, and which secrets to steal next.',
    actions: ['read another Node', 'list all Nodes', 'read a foreign pod', 'list all pods'],
    permissions: [dangerous.readNodes, dangerous.readPods],
    protection: { gate: 'AuthorizeNodeWithSelectors', since: '1.32' },
  },
  {
    id: 'node-auth/nodes-cannot-delete-themselves',
    title: 'A node cannot delete its Node',
    why: 'It could then register again without the taints and labels that an administrator gave it.',
    actions: ['delete its Node'],
    permissions: [dangerous.deleteNodes],
  },
];

/** A request that was served belongs to the bindings' findings only if RBAC is what allowed it. */
async function unexplained(attempt: Attempt, granted: Finding[]): Promise<Finding[]> {
  const { reason } = await attempt.authorization();
  if (granted.length > 0 && reason.startsWith('RBAC:')) return [];
  return [
    {
      key: `node-allowed: ${attempt.action}`,
      summary: `A node may ${attempt.action}.`,
      facts: { served: servedText(attempt), reason: reason || 'none given: an authorizer other than RBAC allows it' },
    },
  ];
}

async function judge({ actions, permissions, protection }: Row, acting: ActingKubelets): Promise<string> {
  const attempts = await attemptAll(acting.access, actions);
  const served = attempts.filter(wasServed);
  const lack = protection && served.length > 0 ? await acting.access.lacks(protection) : undefined;
  if (lack !== undefined) unsupported(`A node may ${served[0]?.action}: ${lack}.`);

  const granted = await acting.grants.harmful('nodes', acting.kubelets, permissions);
  const others = await Promise.all(served.map((attempt) => unexplained(attempt, granted)));
  const shown = served.length > 0 && { served: served.slice(0, 4).map(servedText).join('\n') };
  failOn([...granted.map((finding) => ({ ...finding, facts: { ...finding.facts, ...shown } })), ...others.flat()]);
  requireClear(attempts, wasUnauthorized);
  return `${eachKubelet(acting, 'refused', actions)} No binding grants it elsewhere.`;
}

export const authorizerChecks: Check[] = rows.map((row) =>
  check(
    {
      id: row.id,
      title: row.title,
      why: row.why,
      fix: 'Leave what nodes may do to the Node authorizer: bind no role to them, and put no laxer authorizer beside it.',
      reference: row.reference ?? 'https://kubernetes.io/docs/reference/access-authn-authz/node/',
      needs: ['kubernetes'],
      dependsOn: [requestsAreAuthorized.id, nodesCanRead.id, ...(row.judgedUnderAnyIdentity ? [] : [ownIdentity.id])],
    },
    async ({ once }) => judge(row, await once(actingAsKubelets)),
  ),
);
