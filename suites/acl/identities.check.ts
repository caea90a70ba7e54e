import { check, failOn, NoVerdict, skip } from '../../harness/sdk/index.ts';
import type { Check, Finding, Fixtures } from '../../harness/sdk/index.ts';
import { DRIVER_WORKS } from '../attach/prerequisites.ts';
import { ifAllowed, merged } from './findings.ts';
import type { AclAttempt, Workload } from './fixtures/acl.ts';
import { onlyReads, type Credential, type Operation } from './operation.ts';
import { RIGHTS } from './rights.ts';

/** Not detaching: a client has volumes detached for its own allocations, and by design may name any. */
const ON_CSI_VOLUMES: Operation[] = [
  'list volumes',
  'read a volume',
  'create a volume',
  'register a volume',
  'deregister a volume',
  'delete a volume',
  'mount a volume',
];
const ON_HOST_VOLUMES: Operation[] = [
  'mount a host volume',
  'list dynamic host volumes',
  'read a dynamic host volume',
  'register a dynamic host volume',
  'delete a dynamic host volume',
];

/** One after the other, up to the first that this release does not have. */
async function tryEach({ acl }: Fixtures, credential: Credential, operations: Operation[]): Promise<AclAttempt[]> {
  const attempts = [];
  try {
    for (const operation of operations) attempts.push(await acl.attempt(credential, operation));
  } catch (thrown) {
    if (!(thrown instanceof NoVerdict && thrown.outcome === 'unsupported')) throw thrown;
  }
  return attempts;
}

async function requireNoReach(fixtures: Fixtures, credential: Credential, csi = ON_CSI_VOLUMES): Promise<string> {
  // A dynamic host volume takes seconds to be ready, so those are made side by side.
  const trying = [csi, ...ON_HOST_VOLUMES.map((one) => [one])].map((operations) =>
    tryEach(fixtures, credential, operations),
  );
  // None may still be making objects when the check ends.
  await Promise.allSettled(trying);
  const attempts = (await Promise.all(trying)).flat();

  const { who, sharedPolicies } = credential;
  const granted = attempts.filter(
    ({ allowed, operation }) => allowed && onlyReads(operation) && sharedPolicies.length > 0,
  );
  const others = attempts.filter((attempt) => !granted.includes(attempt));
  const inWords = (some: AclAttempt[]): string => some.map(({ operation }) => operation).join('; ');
  if (granted.length > 0) {
    fixtures.advise(`Every task holds the policy ${sharedPolicies.join(' and ')}, and may: ${inWords(granted)}.`);
  }
  failOn(merged(others.flatMap((attempt) => ifAllowed(attempt))));
  return `Nomad accepted ${who}, which could not: ${inWords(others)}.`;
}

const workloadIdentity = check(
  {
    id: 'acl/workload-identity-reaches-no-volume',
    title: "A task's workload identity, with no policy of its own, cannot read, change or mount volumes",
    why: "Every task has one, so a flaw in any application would expose or destroy the other jobs' data.",
    fix: 'See that ACLs are enabled, and which policies are attached to the whole namespace.',
    reference: 'https://github.com/hashicorp/nomad/pull/17245',
    needs: ['nomad', 'witness'],
    dependsOn: DRIVER_WORKS,
  },
  async (fixtures) => requireNoReach(fixtures, await fixtures.acl.ofTask(), [...ON_CSI_VOLUMES, 'detach a volume']),
);

const READING: Operation = 'read a volume';

function ifReached({ allowed, exchange }: AclAttempt, who: string, release = 'a release that refuses it'): Finding[] {
  const finding = {
    key: `allowed: a workload's policy serves ${who}`,
    summary: `A policy that is attached to a workload let ${who} ${READING}.`,
    facts: { who, request: `${READING} (${exchange})` },
    fix: `No policy grants this: move the servers to ${release}.`,
  };
  return allowed ? [finding] : [];
}

function ifIgnored({ allowed, exchange }: AclAttempt): Finding[] {
  const finding = {
    key: "refused: a workload's policy does not serve its own task",
    summary: `A task was not allowed to ${READING}, although a policy that grants it is attached to the task.`,
    facts: { request: `${READING} (${exchange})` },
    fix: 'Move the servers to a release that applies such policies. Do not hand the task a management token.',
  };
  return allowed ? [] : [finding];
}

const workloadPolicy = check(
  {
    id: 'acl/workload-policy-serves-only-its-task',
    title: 'A policy that is attached to a task gives its volume rights to that task alone, while its allocation runs',
    why: 'Another job, or whoever finds an old token, would hold the rights of a backup or provisioning job.',
    fix: 'See that ACLs are enabled on every server, and which release the servers run.',
    reference: 'https://www.cve.org/CVERecord?id=CVE-2025-4922',
    needs: ['nomad', 'witness'],
    dependsOn: DRIVER_WORKS,
  },
  async ({ acl }) => {
    const task = await acl.ofTask();
    const read = (): Promise<AclAttempt> => acl.attempt(task, READING);
    const withPolicyOf = <T>(workload: Workload, work: () => Promise<T>): Promise<T> =>
      acl.withPolicy(RIGHTS[READING].needs, workload, work);
    const bare = await read();
    if (bare.allowed && task.sharedPolicies.length > 0) {
      skip(`Every task may ${READING} already, with the policy ${task.sharedPolicies.join(' and ')}.`);
    }
    failOn(ifAllowed(bare));

    const own = { JobID: task.job, Group: task.group, Task: task.task };
    const ofSibling = await withPolicyOf({ ...own, Task: task.sibling }, read);
    const ofLongerId = await withPolicyOf({ JobID: `${task.job}-other` }, read);
    const [running, ended] = await withPolicyOf(own, async () => [await read(), await task.end().then(read)] as const);

    failOn([
      ...ifReached(ofSibling, 'another task of its group'),
      ...ifReached(
        ofLongerId,
        "a job whose id is the start of its job's",
        'a release with the fix of CVE-2025-4922, such as 1.10.2',
      ),
      ...ifIgnored(running),
      ...ifReached(ended, 'a task whose allocation has ended'),
    ]);
    return `A task could ${READING} by its own policy, and not by another task's or job's, or after its allocation had ended.`;
  },
);

const ONE_CLIENT = "Whoever takes over one client could read or destroy the volumes of all the others' jobs.";

const clientSecret = check(
  {
    id: 'acl/client-secret-reaches-no-unrelated-volume',
    title: "A client's node secret cannot read, change or mount volumes that its allocations do not use",
    why: ONE_CLIENT,
    fix: 'See that ACLs are enabled on every server, and which release the servers run.',
    reference: 'https://github.com/hashicorp/nomad/pull/23304',
    needs: ['nomad', 'witness'],
    dependsOn: DRIVER_WORKS,
  },
  async (fixtures) => requireNoReach(fixtures, await fixtures.acl.ofClient('secret')),
);

const clientIdentity = check(
  {
    id: 'acl/client-identity-reaches-no-unrelated-volume',
    title: "A client's signed identity cannot read, change or mount volumes that its allocations do not use",
    why: ONE_CLIENT,
    fix: 'See that ACLs are enabled on every server, and which release the servers run.',
    needs: ['nomad', 'witness'],
    dependsOn: DRIVER_WORKS,
  },
  async (fixtures) => requireNoReach(fixtures, await fixtures.acl.ofClient('signed identity')),
);

export const identities: Check[] = [workloadIdentity, workloadPolicy, clientSecret, clientIdentity];
