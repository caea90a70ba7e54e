import { accountIdentity, accountIn, check, failOn, notYet, refusalFindings } from '../../harness/sdk/index.ts';
import { readRbac, requestText, skip } from '../../harness/sdk/index.ts';
import type { AuditEntry, Finding, Fixtures, Kube, Rbac } from '../../harness/sdk/index.ts';
import { ATTACHMENT_WORKS, VOLUMES_WORK } from '../attach/prerequisites.ts';
import { isFromAComponent } from './components.ts';
import { ADD_ONS_WORK } from './prerequisites.ts';
import { byMissingRule, componentRefusals, isAboutWhatHasGone, type ComponentRefusal } from './refusals.ts';

/** The checks that name a refused request themselves, along with what it held up. */
const NAME_THEIR_REFUSALS = [
  ...ADD_ONS_WORK,
  ...ATTACHMENT_WORKS,
  ...VOLUMES_WORK,
  'attach/own-storage-attaches-as-declared',
  'attach/own-storage-keeps-its-data',
  'storage/volume-is-provisioned-and-mounted',
  'storage/deleted-volume-leaves-nothing',
  'storage/unused-volume-expands',
  'storage/mounted-volume-expands',
  'storage/snapshot-controller-works',
  'storage/snapshot-is-restored',
  'node-auth/nodes-register',
  'node-auth/kubelet-has-its-own-identity',
  'node-auth/nodes-renew-their-certificates',
  'cloud/installed-controller-is-allowed-its-requests',
];

const describe = (refusal: ComponentRefusal): string => `${refusal.user} may not ${requestText(refusal)}`;

/** A role may have arrived since, or the account may have gone with the hook that it served. */
async function isStillRefused(kube: Kube, refusal: ComponentRefusal): Promise<boolean> {
  const { user, groups, verb, resource } = refusal;
  const request = resource.startsWith('/') ? { verb, path: resource } : refusal;
  const { allowed, reason } = await kube.accessReview({ user, groups }, request);
  if (allowed || isAboutWhatHasGone(reason)) return false;
  const account = accountIn(user);
  return !account || (await kube.get({ apiVersion: 'v1', kind: 'ServiceAccount', ...account })) !== undefined;
}

/** Waits only while a component has just begun to be refused. */
function readRefusals(
  { kube, cluster, deployment, timeouts, waitFor }: Fixtures,
  log: NonNullable<Kube['auditLog']>,
): Promise<{ requests: AuditEntry[]; refusals: ComponentRefusal[] }> {
  const tenancy = { ...cluster.capabilities, nodeUsers: deployment.nodeIdentities.map(({ user }) => user) };
  let awaited: Set<string> | undefined;
  const look = async (): Promise<Awaited<ReturnType<typeof readRefusals>> | ReturnType<typeof notYet>> => {
    const entries = await log.entries();
    const requests = entries.filter((entry) => isFromAComponent(entry, tenancy));
    const seen = componentRefusals(requests, Date.parse(entries.at(-1)?.stageTimestamp ?? ''), timeouts);
    const confirmed = await Promise.all(seen.map((refusal) => isStillRefused(kube, refusal)));
    const refusals = seen.filter((_, index) => confirmed[index]);
    const open = refusals.filter(({ course }) => course === 'open').map(describe);
    // On a busy cluster, some refusal may always be new.
    awaited = new Set(open.filter((one) => awaited?.has(one) ?? true));
    return awaited.size === 0 ? { requests, refusals } : notYet([...awaited].join('; '));
  };
  return waitFor('the refused components to ask again, or to give up', look, { intervalMs: timeouts.refusal });
}

async function rbacInUse(kube: Kube): Promise<Rbac> {
  const [rbac, users] = await Promise.all([
    readRbac(kube),
    kube.collect({ apiVersion: 'v1', kind: 'Pod' }, ({ metadata, spec }) => [
      accountIdentity(metadata?.namespace ?? '', spec?.serviceAccountName ?? 'default').user,
    ]),
  ]);
  return { ...rbac, accountsInUse: [...new Set(users)] };
}

async function findingsOf(kube: Kube, lasting: ComponentRefusal[]): Promise<Finding[]> {
  // Without the roles, the fix is still the least rule.
  const rbac = await rbacInUse(kube).catch(() => undefined);
  const findings = refusalFindings(byMissingRule(lasting), 'A component keeps being refused', rbac);
  return findings.map((finding) => {
    const { program, pod } = lasting.find(({ user }) => user === finding.facts?.who) ?? {};
    return { ...finding, facts: { ...finding.facts, ...(program && { program }), ...(pod && { pod }) } };
  });
}

export const noComponentIsRefused = check(
  {
    id: 'addons/no-component-is-refused',
    title: 'No system component or add-on keeps asking the API server for something that it is refused',
    why: 'A component that lacks a permission often runs and is ready, and leaves a part of its work undone.',
    fix: "Add the refused request to the component's role.",
    reference: 'https://github.com/aws/eks-distro/issues/545',
    needs: ['kubernetes'],
    dependsOn: NAME_THEIR_REFUSALS,
    afterAll: true,
  },
  async (fixtures) => {
    const { kube, attach, advise } = fixtures;
    if (!kube.auditLog) skip('Refused requests show only in the audit log. Give the hook `auditLog`.');

    const { requests, refusals } = await readRefusals(fixtures, kube.auditLog);

    if (requests.length === 0) skip('The audit log has no request of a system component or an add-on.');
    attach('refusals.json', () => refusals);
    const lasting = refusals.filter(({ course }) => course === 'lasting');
    const others = new Set(refusals.map(describe));
    for (const refusal of lasting) others.delete(describe(refusal));
    for (const text of others) advise(`${text}. It did not keep asking, so it may only have been probing.`);
    if (lasting.length > 0) failOn(await findingsOf(kube, lasting));
    const users = new Set(requests.map(({ user }) => user.username));
    return `The audit log has ${requests.length} requests of ${users.size} accounts and users of components. None of them kept being refused.`;
  },
);
