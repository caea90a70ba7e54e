import { describe, expect, onTestFinished, test } from 'vitest';
import { Scope } from '../../checks/scope.ts';
import { Failure, NoVerdict } from '../../checks/verdict.ts';
import { setTimeouts } from '../../process/timeouts.ts';
import { Caller } from '../caller.ts';
import { discovery, echo, fakeApi, refusal, type Reply, type Routes } from '../samples/fake-api.ts';
import { openSite } from '../site.ts';
import { whoAmI } from '../who-am-i.ts';
import { untilAccepted } from './arrival.ts';
import { kubelets } from './kubelets.ts';
import { nodeAccess } from './node-access.ts';

const kubelet = { node: 'a', user: 'system:node:a', groups: ['system:nodes', 'system:authenticated'] };
const reviewOf = (username: string, groups: string[] = []): Reply => [
  201,
  { status: { userInfo: { username, groups } } },
];

const COMMON: Routes = {
  'GET /api/v1$': discovery({ pods: 'Pod', serviceaccounts: 'ServiceAccount' }, true),
  'GET /nodes/a$': () => [200, { metadata: { name: 'a' } }],
  'POST /serviceaccounts$': echo,
};

async function siteWith(routes: Routes, { audited = false } = {}) {
  const api = await fakeApi({ ...COMMON, ...routes });
  const { kubeconfig, auditLog, requests, log } = api;
  onTestFinished(() => {
    api[Symbol.dispose]();
    setTimeouts({});
  });
  const connection = {
    kubeconfig,
    auditLog: audited ? auditLog : undefined,
    nodes: [{ name: 'a' }],
    borrowed: { run: 'run' },
  };
  return { site: openSite({ connection, deployment: { images: {} } }), requests, log };
}

function ending(work: Promise<unknown>): Promise<unknown> {
  return work.catch((error: Error) => {
    if (error instanceof Failure) return `failed: ${error.findings[0]?.key}`;
    return `${error instanceof NoVerdict ? error.outcome : 'error'}: ${error.message}`;
  });
}

const audited = (second: number, code: number, more: object = {}): object => ({
  verb: 'update',
  requestURI: '/',
  user: { username: kubelet.user, groups: kubelet.groups },
  userAgent: 'kubelet/v1.34.3',
  objectRef: { apiGroup: 'coordination.k8s.io', resource: 'leases', namespace: 'kube-node-lease', name: 'a' },
  responseStatus: { code },
  stageTimestamp: new Date(second * 1000).toISOString(),
  ...more,
});

describe('impersonation', () => {
  test.each<[string, Routes, RegExp]>([
    ['dropped', { 'POST /selfsubjectreviews': () => reviewOf('admin') }, /arrived as admin/],
    [
      'dropped for groups',
      { 'POST /selfsubjectreviews': () => reviewOf(kubelet.user) },
      /without the group system:nodes/,
    ],
    ['denied by a front end', { 'POST /selfsubjectreviews': () => [403, 'not allowed'] }, /403 not allowed/],
    [
      'not granted',
      {
        'POST /selfsubjectreviews': () => refusal(403, 'User "me" cannot impersonate resource "users" in API group ""'),
      },
      /"me" cannot impersonate/,
    ],
    [
      'dropped, on a release with no SelfSubjectReview',
      { 'POST /certificatesigningrequests': () => [201, { spec: { username: 'admin' } }] },
      /arrived as admin/,
    ],
  ])('that is %s skips the check before anything is made', async (_, routes, words) => {
    const { site, requests } = await siteWith(routes);
    const result = await ending(nodeAccess(site, new Scope()).arrange([kubelet]));
    expect(result).toMatch(/^skipped: .*impersonation/);
    expect(result).toMatch(words);
    expect(requests.filter((request) => request.includes('/namespaces/'))).toEqual([]);
  });

  test('is proven by a refusal that names the user, where no review is served', async () => {
    const message =
      'User "kubelet" cannot create resource "certificatesigningrequests" in API group "certificates.k8s.io"';
    const { site } = await siteWith({ 'POST /certificatesigningrequests': () => refusal(403, message) });
    expect(await whoAmI(new Caller(site.api, 'administrator'))).toMatchObject({ user: 'kubelet' });
  });
});

test.each<[string, Reply, Reply, unknown]>([
  ['arrives', reviewOf('system:bootstrap:abc'), refusal(401, ''), undefined],
  [
    'is stripped',
    reviewOf('system:anonymous'),
    refusal(401, ''),
    /^skipped: .*certificate.*arrived as system:anonymous/,
  ],
  ['is refused with every other token', refusal(401, ''), refusal(401, ''), /^skipped: .*certificate.*service account/],
  [
    'alone is refused',
    refusal(401, ''),
    reviewOf('system:serviceaccount:run:x'),
    /^failed: bootstrap: tokens are not accepted/,
  ],
])('a bootstrap token that %s', async (_, ofToken, ofAccount, expected) => {
  const { site } = await siteWith({
    'POST /token$': () => [201, { spec: { audiences: [] }, status: { token: 'account' } }],
    'POST /selfsubjectreviews': ({ token }) => (token === 'account' ? ofAccount : ofToken),
  });
  setTimeouts({ apiServerCache: 0, refusal: 0 });
  const bearer = new Caller(site.api, { token: 'bootstrap' });
  const result = await ending(untilAccepted(site, new Scope(), bearer, 'system:bootstrap:abc'));
  expect(result).toEqual(expected && expect.stringMatching(expected));
});

describe('a 401 to a request for logs', () => {
  const ofKubelet: Reply = [401, 'Unauthorized'];
  const ofApiServer = refusal(401, 'Unauthorized');
  const served: Reply = [404, 'pod "x" does not exist'];

  test.each<[string, Routes, RegExp]>([
    ['comes once', { 'GET /containerLogs': ({ call }) => (call === 1 ? ofApiServer : served) }, /^served/],
    ['ends with our own 401s', { 'GET /containerLogs': ({ call }) => (call <= 4 ? ofKubelet : served) }, /^served/],
    ['lasts, while we are accepted', { 'GET /containerLogs': () => ofKubelet }, /^unauthenticated/],
    [
      'comes while we are refused too',
      { 'GET /containerLogs': () => ofKubelet, 'GET /nodes/a$': () => ofApiServer },
      /^error/,
    ],
    ["is the API server's own", { 'GET /containerLogs': () => ofApiServer }, /^error/],
  ])('that %s', async (_, routes, expected) => {
    const { site } = await siteWith(routes);
    const answer = kubelets(site, new Scope()).askThroughApiServer('a', 'logs');
    expect(await ending(answer.then(({ outcome }) => outcome))).toMatch(expected);
  });
});

test.each([
  [30_000, 'served'],
  [0, 'unreachable'],
])('a tunnel to a kubelet that is down at first, with a limit of %i ms, is %s', async (limit, outcome) => {
  const { site } = await siteWith({
    'POST /exec': ({ call }) =>
      call === 1 ? refusal(500, 'error dialing backend: No agent available') : [404, 'pod "x" does not exist'],
  });
  setTimeouts({ kubelet: limit });
  expect(await kubelets(site, new Scope()).askThroughApiServer('a', 'exec')).toMatchObject({ outcome });
});

describe('a Node that is not Ready', () => {
  const ready = { metadata: { name: 'a' }, status: { conditions: [{ type: 'Ready', status: 'True' }] } };
  const joining: Routes = { 'GET /nodes$': () => [200, { items: [ready, { metadata: { name: 'joining' } }] }] };

  test('is advice', async () => {
    const { site } = await siteWith(joining, { audited: true });
    expect(await kubelets(site, new Scope()).ready()).toEqual([
      expect.stringContaining('The Node joining is not Ready'),
    ]);
  });

  test('fails when its kubelet is refused', async () => {
    const { site, log } = await siteWith(joining, { audited: true });
    log(...[0, 2, 4].map((second) => audited(second, 403, { user: { username: 'system:node:joining' } })));
    expect(await ending(kubelets(site, new Scope()).ready())).toMatch(/^failed: refused: system:node:\* update leases/);
  });

  test("is not failed for another machine's refusals", async () => {
    const { site, log } = await siteWith(joining, { audited: true });
    const ofRemoved = {
      user: { username: 'system:node:removed' },
      objectRef: { apiGroup: 'coordination.k8s.io', resource: 'leases', name: 'removed' },
    };
    log(...[0, 2, 4].map((second) => audited(second, 403, ofRemoved)));
    expect(await kubelets(site, new Scope()).ready()).toHaveLength(1);
  });

  test('is no verdict when it is one of those that the run uses', async () => {
    const { site } = await siteWith({ 'GET /nodes$': () => [200, { items: [{ metadata: { name: 'a' } }] }] });
    setTimeouts({ nodeReady: 0 });
    expect(await ending(kubelets(site, new Scope()).ready())).toMatch(/^error: .*a is not Ready/);
  });
});

describe('the next heartbeat', () => {
  const lease = (second: number): Reply => {
    const time = new Date(second * 1000).toISOString();
    return [200, { metadata: { managedFields: [{ time }] }, spec: { renewTime: time } }];
  };

  test.each<[string, number, object[], unknown]>([
    ['is served', 10, [audited(10, 200)], [kubelet]],
    ['is refused', 0, [0, 2, 4].map((second) => audited(second, 403)), expect.stringMatching(/^failed: refused/)],
    ['never comes', 0, [], expect.stringMatching(/^error: .*renew its lease/)],
    ['is not yet in a log that lags', 10, [audited(5, 200)], expect.stringMatching(/^error: .*audit log/)],
  ])('that %s is not replaced by an earlier one', async (_, renewedAt, entries, expected) => {
    const read: Routes[string] = ({ call }) => {
      if (call === 1) log(...entries);
      return lease(call === 1 ? 0 : renewedAt);
    };
    const { site, log } = await siteWith({ 'GET /leases/a$': read }, { audited: true });
    log(audited(0, 200));
    setTimeouts({ heartbeat: 0 });
    expect(await ending(kubelets(site, new Scope()).nextHeartbeats([kubelet]))).toEqual(expected);
  });
});

describe('with no audit log', () => {
  const SAW = 'seatrial saw [system:node:a] in [system:nodes] [system:authenticated].';
  const trapped = (...events: { reason: string; message?: string }[]): Routes => ({
    'GET /admissionregistration.k8s.io/v1$': discovery(
      { policies: 'ValidatingAdmissionPolicy', bindings: 'ValidatingAdmissionPolicyBinding' },
      false,
    ),
    'POST /(policies|bindings|pods)$': echo,
    'POST /token$': () => refusal(422, SAW),
    'GET /events$': ({ call }) => [200, { items: [events[call - 1]] }],
  });

  test('a pod whose token another API server has issued is replaced, and each is removed at once', async () => {
    const { site, requests } = await siteWith(
      trapped({ reason: 'ErrImageNeverPull' }, { reason: 'FailedMount', message: SAW }),
    );
    expect(await kubelets(site, new Scope()).identities()).toEqual([kubelet]);
    const ofPods = requests.filter((request) => request.includes('/pods')).map((request) => request.split(' ')[0]);
    expect(ofPods).toEqual(['POST', 'DELETE', 'POST', 'DELETE']);
  });

  test("a refusal by the authorizers shows a kubelet's user, and not its groups", async () => {
    const message = 'User "kubelet" cannot create resource "serviceaccounts/token" in API group ""';
    const { site } = await siteWith(trapped({ reason: 'FailedMount', message }));
    expect(await kubelets(site, new Scope()).identities()).toMatchObject([{ user: 'kubelet', groupsUnknown: true }]);
  });
});
