import { expect, test } from 'vitest';
import { NoVerdict } from '../../harness/sdk/index.ts';
import { outcomeAndKeys, resultOf } from '../../scripts/check-outcome.ts';
import { signedIdentityIn } from './fixtures/signed-identity.ts';
import { identities } from './identities.check.ts';

const [TASK, POLICY, SECRET, SIGNED] = identities.map(({ id }) => id);

/** `allows` is given the operation, the workload that has a policy just then, and whether the task has ended. */
function nomadThat(allows, { sharedPolicies = [], enforced = true } = {}) {
  const now = { workload: undefined, ended: false };
  const credential = (who) => ({ who, sharedPolicies, secret: () => 'the-secret' });
  const end = async () => void (now.ended = true);
  const acl = {
    ofTask: async () => ({ ...credential('a task'), job: 'web', group: 'g', task: 'own', sibling: 'other', end }),
    ofClient: async (kind) => credential(`a client's ${kind}`),
    attempt: async (caller, operation) => ({
      caller,
      operation,
      allowed: allows(operation, now),
      exchange: '',
      enforced,
    }),
    withPolicy(_, workload, work) {
      now.workload = workload;
      return work();
    },
  };
  return { acl };
}

const rightly = (_, { workload, ended }) => workload?.Task === 'own' && !ended;

test.each([TASK, POLICY, SECRET, SIGNED])('%s passes, and names one cause when ACLs are off', async (id) => {
  expect(await outcomeAndKeys(id, nomadThat(rightly))).toEqual(['passed']);
  expect(
    await outcomeAndKeys(
      id,
      nomadThat(() => true, { enforced: false }),
    ),
  ).toEqual(['failed', 'acls are off']);
});

test("reading and changing with a client's secret are two causes, on any release", async () => {
  expect(
    await outcomeAndKeys(
      SECRET,
      nomadThat(() => true),
      '1.7.7',
    ),
  ).toEqual([
    'failed',
    "allowed: a client's secret may read volumes",
    "allowed: a client's secret may change or mount volumes",
  ]);
});

test('a release without dynamic host volumes is judged on the rest', async () => {
  const older = nomadThat((operation) => {
    if (operation.includes('dynamic')) throw new NoVerdict('unsupported', 'None.');
    return false;
  });
  const { outcome, message } = await resultOf(SECRET, older);
  expect([outcome, message.includes('delete a volume'), message.includes('dynamic')]).toEqual(['passed', true, false]);
});

test("a namespace's own policy may let its tasks read volumes, and not delete them", async () => {
  const shared = (allowed) => nomadThat((operation) => operation === allowed, { sharedPolicies: ['monitoring'] });
  expect(await outcomeAndKeys(TASK, shared('read a volume'))).toEqual(['passed']);
  expect(await outcomeAndKeys(POLICY, shared('read a volume'))).toEqual(['skipped']);
  expect((await resultOf(TASK, shared('delete a volume'))).findings).toMatchObject([
    { fix: expect.stringContaining('the policy monitoring') },
  ]);
});

test.each([
  [(_, { workload }) => workload?.Task === 'own', /has ended$/],
  [(_, { workload, ended }) => workload?.JobID === 'web' && !ended, /another task of its group$/],
  [(_, now) => rightly(_, now) || now.workload?.JobID === 'web-other', /the start of its job's$/],
  [() => false, /^refused: /],
])('a policy that serves the wrong tasks is named: %#', async (allows, key) => {
  expect(await outcomeAndKeys(POLICY, nomadThat(allows))).toEqual(['failed', expect.stringMatching(key)]);
});

test("a client's newest identity is told from its older ones, its tasks' and the text after it", () => {
  const token = (claims) =>
    [{ alg: 'RS256' }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.') +
    `.${'s'.repeat(342)}`;
  const newest = token({ nomad_node_id: 'n1', iat: 2 });
  const others = [
    token({ nomad_node_id: 'n1', iat: 1 }),
    token({ nomad_node_id: 'n1', nomad_allocation_id: 'a', iat: 3 }),
    token({ nomad_node_id: 'n1', iat: 4 }).slice(0, -1),
    '',
  ];
  expect(signedIdentityIn([...others, `${newest}nodemeta`], 'n1')).toBe(newest);
  expect(signedIdentityIn([newest], 'n2')).toBeUndefined();
});
