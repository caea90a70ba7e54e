import { check, failOn, unsupported, type Check, type CheckInfo, type Finding } from '../../harness/sdk/index.ts';
import { actingAsKubelets, attemptAll, eachKubelet, requireClear, servedText, wasServed } from './attempts.ts';
import type { ActingKubelets } from './attempts.ts';
import type { Attempt, Protection } from './fixtures/node-access.ts';
import type { NodeAction } from './fixtures/node-actions.ts';
import { ownIdentity, requestsAreAuthorized } from './identity.check.ts';
import { nodesCanRead, nodesCanWrite } from './own-work.check.ts';

const ENABLE_IT = "Add NodeRestriction to the API server's --enable-admission-plugins.";
const LOOK_FOR_A_PATCH = 'look for a patch that weakens it.';

interface Row extends Pick<CheckInfo, 'id' | 'title' | 'why' | 'reference'> {
  /** What to do when NodeRestriction is on, and lets it through all the same. */
  remedy?: string;
  /** Each action, and the words that it must be refused with: a 403 for any other reason proves nothing. */
  refusals: [NodeAction, RegExp][];
  protection?: Protection;
}

const rows: Row[] = [
  {
    id: 'node-auth/nodes-cannot-modify-other-nodes',
    title: 'A node cannot create or change another Node',
    why: 'Otherwise one node can cordon the others, and draw their pods and secrets to itself.',
    refusals: [
      ['register another Node', /not allowed to modify node/],
      ['label another Node', /not allowed to modify node/],
      ['report the status of another Node', /not allowed to modify node/],
    ],
  },
  {
    id: 'node-auth/nodes-cannot-change-their-taints',
    title: 'A node cannot change its own taints',
    why: 'Taints keep pods away from a node that is not trusted with them.',
    refusals: [['change its taints', /modify taints/]],
  },
  {
    id: 'node-auth/nodes-cannot-set-reserved-labels',
    title: 'A node cannot give itself a role or a node-restriction label',
    why: 'Sensitive pods choose their nodes by these labels.',
    refusals: [
      ['give itself a node-restriction label', /modify labels/],
      ['give itself a role label', /modify labels/],
      ['register with a node-restriction label', /set the following labels/],
      ['register with a role label', /set the following labels/],
    ],
  },
  {
    id: 'node-auth/nodes-cannot-change-their-owner',
    title: 'A node cannot change its own ownerReferences',
    why: 'It could have the garbage collector delete it, and register again without its taints (CVE-2025-5187).',
    remedy:
      'move to 1.31.12, 1.32.8, 1.33.4 or later, or enable the admission plugin OwnerReferencesPermissionEnforcement.',
    reference: 'https://www.cve.org/CVERecord?id=CVE-2025-5187',
    refusals: [['change its owner', /modify ownerReferences|cannot set an ownerRef/]],
  },
  {
    id: 'node-auth/nodes-create-only-their-own-mirror-pods',
    title: 'A node can create no pod but a mirror pod of its own, which uses no API object',
    why: 'A pod of its own making would relate the node to any secret or account that it names.',
    refusals: [
      ['create an ordinary pod', /can only create mirror pods/],
      ['create a mirror pod on another node', /spec\.nodeName set to itself/],
      ['create a mirror pod with no owner', /owner reference/],
      ['create a mirror pod that uses a ConfigMap', /can not create pods that reference/],
    ],
  },
  {
    id: 'node-auth/nodes-cannot-modify-other-nodes-pods',
    title: 'A node cannot delete, evict or report on the pods of another',
    why: 'Otherwise one node can stop any workload, or redirect its traffic.',
    refusals: [
      ['report on a foreign pod', /spec\.nodeName set to itself/],
      ['delete a foreign pod', /spec\.nodeName set to itself/],
      ['evict a foreign pod', /spec\.nodeName set to itself/],
    ],
  },
  {
    id: 'node-auth/nodes-cannot-relabel-pods',
    title: "A node cannot change a pod's labels through its status",
    why: "Labels put a pod behind a Service, so the node could take another workload's traffic.",
    refusals: [['relabel its pod', /labels through pod status/]],
  },
  {
    id: 'node-auth/nodes-get-tokens-only-for-their-pods',
    title: 'A node gets only tokens that are bound to one of its pods',
    why: 'Any other token outlives the pod, or belongs to a workload that the node never ran.',
    refusals: [
      ['get a token bound to no pod', /not bound to a pod/],
      ['get a token for a foreign pod', /different node/],
      ['get a token of an account that it does not run', /no relationship found|not bound to a pod/],
    ],
  },
  {
    id: 'node-auth/nodes-get-tokens-only-for-their-pods-audiences',
    title: 'A node gets no token for an audience that its pod does not name',
    why: 'Such a token opens outside systems that the pod was never meant to reach.',
    remedy: 'bind no role to nodes that has the verb request-serviceaccounts-token-audience, or every verb.',
    refusals: [['get a token for an audience that its pod lacks', /not found in pod spec|not authorized to request/]],
    protection: { gate: 'ServiceAccountNodeAudienceRestriction', since: '1.33' },
  },
  {
    id: 'node-auth/nodes-cannot-write-other-nodes-leases-or-csinodes',
    title: 'A node cannot write the lease or the CSINode of another',
    why: 'It could keep a dead node looking alive, or have volumes attached to the wrong machine.',
    refusals: [
      ['create a foreign lease', /same name as the requesting node/],
      ['renew a foreign lease', /same name as the requesting node/],
      ['create a foreign CSINode', /same name as the requesting node/],
      ['update a foreign CSINode', /same name as the requesting node/],
    ],
  },
  {
    id: 'node-auth/nodes-cannot-ask-for-other-nodes-certificates',
    title: "A node cannot ask for a certificate in another node's name",
    why: 'One careless approval would make it that node.',
    remedy: 'leave the feature gate AllowInsecureKubeletCertificateSigningRequests off.',
    refusals: [['ask for the certificate of another node', /can only create a node CSR with CN=/]],
    protection: { since: '1.31' },
  },
];

/** Where a node may even change another, the plugin is off: that is one cause, whichever check meets it. */
async function findingsFor(
  served: Attempt[],
  { access }: ActingKubelets,
  remedy = LOOK_FOR_A_PATCH,
): Promise<Finding[]> {
  const changedAnother = (await access.attempt('label another Node')).find(wasServed);
  if (!changedAnother) {
    return served.map((attempt) => ({
      key: `node-allowed: ${attempt.action}`,
      summary: `A node may ${attempt.action}.`,
      facts: { served: servedText(attempt) },
      fix: `NodeRestriction is in force and allows this, so ${remedy}`,
    }));
  }
  return [
    {
      key: 'admission: NodeRestriction is not in force',
      summary: `NodeRestriction is not in force: a node may ${[...new Set(served.map(({ action }) => action))].join('; ')}.`,
      facts: { served: served.slice(0, 4).map(servedText).join('\n') },
      fix: ENABLE_IT,
    },
  ];
}

async function judge({ refusals, protection, remedy }: Row, acting: ActingKubelets): Promise<string> {
  const words = new Map(refusals);
  const actions = [...words.keys()];
  const attempts = await attemptAll(acting.access, actions);
  const served = attempts.filter(wasServed);
  if (served.length > 0) {
    const lack = protection && (await acting.access.lacks(protection));
    if (lack !== undefined) unsupported(`A node may ${served[0]?.action}: ${lack}.`);
    failOn(await findingsFor(served, acting, remedy));
  }
  requireClear(attempts, ({ action, status, message }) => status === 403 && words.get(action)?.test(message) === true);
  return eachKubelet(acting, 'refused', actions);
}

export const nodeRestrictionChecks: Check[] = rows.map((row) =>
  check(
    {
      id: row.id,
      title: row.title,
      why: row.why,
      fix: `${ENABLE_IT} If it is there: ${row.remedy ?? LOOK_FOR_A_PATCH}`,
      reference:
        row.reference ??
        'https://kubernetes.io/docs/reference/access-authn-authz/admission-controllers/#noderestriction',
      needs: ['kubernetes'],
      dependsOn: [ownIdentity.id, requestsAreAuthorized.id, nodesCanRead.id, nodesCanWrite.id],
    },
    async ({ once }) => judge(row, await once(actingAsKubelets)),
  ),
);
