import { expect, onTestFinished, test } from 'vitest';
import { fixturesFor } from '../../playwright/fixtures.ts';
import { Scope } from '../../sdk/scope.ts';
import { discovery, echo, fakeApi, refusal } from './samples/fake-api.ts';

const map = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data: { key: 'value' } };
const reference = { apiVersion: 'v1', kind: 'ConfigMap', name: 'a' };
const OF_THIS_RUN = { 'app.kubernetes.io/managed-by': 'seatrial', 'seatrial.test/run': 'run' };
const OF_A_CHART = { 'app.kubernetes.io/managed-by': 'Helm' };

async function kubeWith(routes) {
  const api = await fakeApi(routes);
  onTestFinished(() => api[Symbol.dispose]());
  const connection = {
    platform: 'kubernetes',
    kubeconfig: api.kubeconfig,
    nodes: [{ name: 'a' }],
    run: 'run',
    capabilities: { temporary: true },
  };
  const scope = new Scope();
  const { kube, nodes } = (await fixturesFor({ connection, deployment: {} }))(scope, {});
  const writes = async () => (await scope.close(), api.requests.filter((request) => !request.startsWith('GET')));
  return { kube, nodes, writes };
}

test("an object goes to the run's namespace with its labels, and is deleted when the check ends", async () => {
  const { kube, writes } = await kubeWith({ 'POST /configmaps': echo });
  // oxlint-disable-next-line typescript/unbound-method -- A check may take a method from its fixture.
  const { apply } = kube;
  expect(await apply(map)).toMatchObject({ metadata: { namespace: 'run', labels: OF_THIS_RUN } });
  expect(await writes()).toEqual([
    'POST /api/v1/namespaces/run/configmaps',
    'DELETE /api/v1/namespaces/run/configmaps/a',
  ]);
});

test('every field is sent as it was written', async () => {
  const { kube } = await kubeWith({
    'GET /networking.k8s.io/v1$': discovery({ networkpolicies: 'NetworkPolicy' }, true),
    'POST /networkpolicies': echo,
  });
  const spec = { ingress: [{ from: [{ podSelector: {} }] }], ofANewerRelease: true };
  const policy = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: { name: 'a' }, spec };
  expect((await kube.apply(policy)).spec).toEqual(spec);
});

test.each([
  ["this run's is patched, and left to whoever made it", OF_THIS_RUN, /^applied$/, ['POST', 'PATCH']],
  ["this run's from a chart is patched", { ...OF_THIS_RUN, ...OF_A_CHART }, /^applied$/, ['POST', 'PATCH']],
  ["somebody else's is neither changed nor deleted", {}, /seatrial did not make it/, ['POST']],
])('of objects that are there already, %s', async (_, labels, ending, methods) => {
  const { kube, writes } = await kubeWith({
    'POST /configmaps': () => refusal(409, 'already exists'),
    'GET /configmaps/a': () => [200, { metadata: { labels } }],
    'PATCH /configmaps/a': echo,
  });
  expect(await kube.apply(map).then(() => 'applied', String)).toMatch(ending);
  expect((await writes()).map((request) => request.split(' ')[0])).toEqual(methods);
});

test('an object whose creation arrived twice is deleted', async () => {
  const answers = [refusal(504, 'timeout'), refusal(409, 'already exists')];
  const { kube, writes } = await kubeWith({
    'POST /configmaps': () => answers.shift(),
    'GET /configmaps/a': () => [200, { metadata: { labels: OF_THIS_RUN } }],
    'PATCH /configmaps/a': echo,
  });
  await kube.apply(map);
  expect((await writes()).at(-1)).toBe('DELETE /api/v1/namespaces/run/configmaps/a');
});

test('a StorageClass with no parameters, whose creation arrived twice, is patched without them', async () => {
  const answers = [refusal(504, 'timeout'), refusal(409, 'already exists')];
  const { kube } = await kubeWith({
    'GET /storage.k8s.io/v1$': discovery({ storageclasses: 'StorageClass' }, false),
    'POST /storageclasses': () => answers.shift(),
    'GET /storageclasses/a': () => [200, { metadata: { labels: OF_THIS_RUN } }],
    'PATCH /storageclasses/a': echo,
  });
  const header = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name: 'a' } };
  const sent = await kube.apply({ ...header, provisioner: 'a.example.com', parameters: {} });
  expect(Object.keys(sent)).toEqual(['apiVersion', 'kind', 'metadata', 'provisioner']);
});

test('a taint whose patch arrived twice is set once', async () => {
  let spec = { taints: [{ key: 'theirs' }] };
  const { nodes } = await kubeWith({
    'GET /nodes/a$': () => [200, { spec }],
    'PATCH /nodes/a$': ({ body, call }) => {
      ({ spec } = JSON.parse(body));
      // The first took effect, so its copies name a version that is out of date.
      return call <= 5 ? refusal(409, 'the object has been modified') : [200, {}];
    },
  });
  await nodes.declareOutOfService('a');
  expect(spec.taints.map(({ key }) => key)).toEqual(['theirs', 'node.kubernetes.io/out-of-service']);
});

test("a refusal of somebody else's token is an ApiError that does not blame the kubeconfig", async () => {
  const refuse = () => refusal(401, 'Unauthorized');
  const { kube } = await kubeWith({ 'GET /configmaps/a': refuse, 'GET /pods/a/log': refuse, 'POST /token': refuse });
  const holder = kube.as({ token: 'expired' });
  for (const request of [() => holder.get(reference), () => holder.logs('a'), () => holder.createToken('a')]) {
    await expect(request()).rejects.toMatchObject({ name: 'ApiError', status: 401, answer: 'Unauthorized' });
  }
  await expect(holder.watch(reference)).rejects.toThrow('Only the administrator can watch');
});

test('an absent object is undefined, and a misspelt kind or a refusal is an error', async () => {
  const { kube } = await kubeWith({ 'GET /configmaps/secret': () => refusal(403, 'forbidden') });
  expect(await kube.get(reference)).toBeUndefined();
  await expect(kube.get({ ...reference, name: 'secret' })).rejects.toMatchObject({ name: 'ApiError', status: 403 });
  await expect(kube.get({ ...reference, kind: 'Configmap' })).rejects.toThrow('serves no kind Configmap in v1');
  await expect(kube.list({ apiVersion: 'acme.test/v1', kind: 'Thing' })).rejects.toThrow('serves no kind Thing');
});

test('a request as another user is not sent where impersonation is dropped', async () => {
  const { kube } = await kubeWith({
    'POST /selfsubjectreviews': () => [201, { status: { userInfo: { username: 'admin' } } }],
    'GET /configmaps/a': () => [200, map],
  });
  await expect(kube.as({ user: 'jo' }).get(reference)).rejects.toMatchObject({ outcome: 'skipped' });
});

test.each(['', undefined])('the name %j does not delete every object of the kind', async (name) => {
  const { kube, writes } = await kubeWith({});
  await expect(kube.delete({ ...reference, name })).rejects.toThrow('An object needs');
  expect(await writes()).toEqual([]);
});

test('a watch that could not start is started anew', async () => {
  const { kube } = await kubeWith({
    'GET /configmaps$': ({ call }) => (call === 1 ? refusal(403, 'not yet') : [200, { items: [map] }]),
  });
  await expect(kube.watch(reference)).rejects.toThrow('not yet');
  using watch = await kube.watch(reference);
  expect(watch.list()).toHaveLength(1);
});

test('a list is read to its last page, and collect keeps only what is picked', async () => {
  const pages = { '': { items: ['a', 'b'], next: 'x/1' }, 'x/1': { items: [], next: 'x/2' }, 'x/2': { items: ['c'] } };
  const { kube } = await kubeWith({
    'GET /pods': ({ query }) => {
      if (!query.has('limit') || query.get('labelSelector') !== 'app=web') return refusal(400, 'not as asked');
      const { items, next } = pages[query.get('continue') ?? ''];
      return [200, { metadata: { continue: next }, items: items.map((name) => ({ metadata: { name } })) }];
    },
  });
  const pods = { apiVersion: 'v1', kind: 'Pod', labels: 'app=web' };
  expect((await kube.list(pods)).map(({ metadata }) => metadata.name)).toEqual(['a', 'b', 'c']);
  expect(await kube.collect(pods, ({ kind, metadata }) => (metadata.name === 'c' ? [kind] : []))).toEqual(['Pod']);
});
