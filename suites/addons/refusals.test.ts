import { expect, test } from 'vitest';
import { isDone } from '../../harness/process/waiting.ts';
import { resultOf } from '../../scripts/check-outcome.ts';
import { isFromAComponent } from './components.ts';
import { componentRefusals } from './refusals.ts';

const DNS = 'system:serviceaccount:kube-system:coredns';
const LIMITS = { refusal: 2500, lastingRefusal: 20_000 };
const BACKING_OFF = [0, 1, 3, 8, 17, 35];

function entry(second, { username = DNS, pod = 'coredns-1', code = 403, message = '', ...more } = {}) {
  return {
    verb: 'list',
    requestURI: '/apis/discovery.k8s.io/v1/endpointslices?limit=500',
    user: { username, groups: [], extra: pod ? { 'authentication.kubernetes.io/pod-name': [pod] } : {} },
    userAgent: 'coredns/v1.8.3 (linux/amd64)',
    objectRef: { apiGroup: 'discovery.k8s.io', resource: 'endpointslices' },
    responseStatus: { code, message },
    stageTimestamp: new Date(second * 1000).toISOString(),
    ...more,
  };
}
const at = (seconds, more) => seconds.map((second) => entry(second, more));
const getting = (resource, name, namespace) => ({ verb: 'get', objectRef: { resource, name, namespace } });

test.each([
  ['an informer that backs off', at(BACKING_OFF), 60, ['lasting']],
  ['one that has only begun to', at([0, 1, 3]), 5, ['open']],
  ['one request', at([0]), 10, ['passing']],
  ['a burst of tries', at([0, 0.1, 0.2, 0.3, 0.4, 0.5]), 10, ['passing']],
  ['one request at each of three starts', at([0, 100, 200]), 201, ['passing']],
  ['tries at the start that were given up', at([0, 5, 10, 15, 20, 25]), 200, ['passing']],
  [
    'later work that was refused until its object went',
    [entry(0, { code: 200 }), ...at([60, 65, 70, 75, 80])],
    200,
    ['lasting'],
  ],
  [
    'a lease that was refused until the node was stopped',
    at(Array.from({ length: 50 }, (_, n) => 2 * n)),
    200,
    ['lasting'],
  ],
  ['a role that arrived late', [...at(BACKING_OFF), entry(70, { code: 200 })], 80, []],
  [
    'replicas that each ask once',
    BACKING_OFF.map((one) => entry(one, { pod: `p${one}` })),
    60,
    BACKING_OFF.map(() => 'passing'),
  ],
  [
    'objects that are each looked for once',
    BACKING_OFF.map((one) => entry(one, getting('configmaps', `c${one}`))),
    60,
    BACKING_OFF.map(() => 'passing'),
  ],
  ["the cloud library's look at kube-system", at(BACKING_OFF, getting('namespaces', 'kube-system')), 60, []],
  ['a look for a definition', at(BACKING_OFF, getting('customresourcedefinitions', 'a.b')), 60, []],
  ['a dry run', at(BACKING_OFF, { verb: 'create', requestURI: '/api/v1/pods?dryRun=All' }), 60, []],
  ['a list of one', at(BACKING_OFF, { requestURI: '/api/v1/pods?limit=1' }), 60, []],
  [
    'a kubelet whose pod has gone',
    at(BACKING_OFF, { message: "no relationship found between node 'a' and this object" }),
    60,
    [],
  ],
  ['a refusal by admission', at(BACKING_OFF, { annotations: { 'authorization.k8s.io/decision': 'allow' } }), 60, []],
])('the course of %s', (_, entries, now, courses) => {
  expect(componentRefusals(entries, now * 1000, LIMITS).map(({ course }) => course)).toEqual(courses);
});

test.each([
  [{}, true, true],
  [{ username: 'system:kube-scheduler', pod: '' }, true, true],
  [{ username: 'k3s-cloud-controller-manager', pod: '', userAgent: 'k3s/v1.34' }, true, true],
  [{ username: 'node-agent', pod: '' }, true, true],
  [{ userAgent: 'kubectl/v1.34' }, true, true],
  [{ username: 'system:serviceaccount:shop:web' }, true, false],
  [{ username: 'alice', pod: '', userAgent: 'k9s/v0.50' }, true, false],
  [{ username: 'alice', pod: '', userAgent: 'kubectl/v1.34' }, false, false],
  [{ username: 'system:anonymous', pod: '' }, false, false],
  [{ userAgent: 'seatrial' }, false, false],
  [{ username: 'system:serviceaccount:seatrial-system:csi-attacher' }, false, false],
  [{ username: 'system:serviceaccount:kube-system:seatrial-cloud-st0123abcd-as1' }, false, false],
])('%j is a component of a cluster that seatrial started: %s, and of a shared one: %s', (who, ...expected) => {
  const verdicts = [true, false].map((exclusive) =>
    isFromAComponent(entry(0, who), { exclusive, nodeUsers: ['node-agent'] }),
  );
  expect(verdicts).toEqual(expected);
});

/** Each look at the log gets the next of `logs`. */
function judged(logs, { allowed = false, hasAccount = true } = {}) {
  const kube = {
    auditLog: logs && { entries: async () => logs.shift() },
    accessReview: async () => ({ allowed, reason: '' }),
    get: async () => (hasAccount ? {} : undefined),
    collect: async () => [],
  };
  async function waitFor(_, look) {
    let seen = await look();
    while (!isDone(seen)) seen = await look();
    return seen;
  }
  const [cluster, deployment] = [{ capabilities: { exclusive: true } }, { nodeIdentities: [] }];
  return resultOf('addons/no-component-is-refused', {
    kube,
    cluster,
    deployment,
    waitFor,
    timeouts: LIMITS,
    attach() {},
  });
}

test('a young refusal is followed until it has lasted, and is named with its account, request and rule', async () => {
  expect((await judged([at([0, 1]), at(BACKING_OFF)])).findings).toMatchObject([
    {
      key: `refused: ${DNS} list endpointslices.discovery.k8s.io`,
      facts: { who: DNS, pod: 'kube-system/coredns-1', program: 'coredns/v1.8.3' },
      fix: expect.stringMatching(/resources:\s+- endpointslices\s+verbs:\s+- list\n/),
    },
  ]);
});

test('the verbs that one rule would grant are one finding', async () => {
  const { findings } = await judged([
    BACKING_OFF.flatMap((second) => [entry(second, { verb: 'watch' }), entry(second)]),
  ]);
  expect(findings).toMatchObject([
    { key: expect.stringContaining(' list '), fix: expect.stringMatching(/verbs:\s+- list\s+- watch\n/) },
  ]);
});

test('a refusal that the cluster no longer confirms is none', async () => {
  expect((await judged([at(BACKING_OFF)], { allowed: true })).outcome).toBe('passed');
  expect((await judged([at(BACKING_OFF)], { hasAccount: false })).outcome).toBe('passed');
});

test('the rule for a secret names it, and that for a path is no rule for a resource', async () => {
  const fixFor = async (request) => (await judged([at(BACKING_OFF, request)])).findings[0].fix;
  expect(await fixFor(getting('secrets', 'tls', 'a'))).toMatch(/kind: Role\n[^]*resourceNames:\s+- tls\n/);
  expect(await fixFor({ verb: 'get', objectRef: undefined, requestURI: '/metrics?a=b' })).toMatch(
    /nonResourceURLs:\s+- \/metrics\n/,
  );
});

test('with no audit log, or none of any component, there is no verdict', async () => {
  expect((await judged(undefined)).outcome).toBe('skipped');
  expect((await judged([at([0], { userAgent: 'seatrial' })])).outcome).toBe('skipped');
});
