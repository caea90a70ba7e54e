import { text } from 'node:stream/consumers';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { setTimeouts } from '../../process/timeouts.ts';
import { planDeployment } from '../../run/deployment.ts';
import { Api } from './api.ts';
import { RUN_LABEL } from './pod-defaults.ts';
import { idlePodSpec } from './idle-pod.ts';
import { kubernetesInstaller } from './install.ts';
import { RunLease } from './clean-up/run-lease.ts';
import { installSnapshotDefinitions } from './storage/snapshot-api.ts';
import { fakeServer } from './samples/fake-api.ts';

const [RUN, OTHER] = ['seatrial-st00000001', 'seatrial-st00000002'];
/** The API server's clock is a day behind ours. */
const serverTime = (secondsAgo = 0) => new Date(Date.now() - 86_400_000 - secondsAgo * 1000).toISOString();

const SERVED = {
  v1: ['Namespace*', 'PersistentVolume*', 'Node*', 'Service', 'ServiceAccount', 'Pod', 'PersistentVolumeClaim'],
  'apps/v1': ['Deployment'],
  'coordination.k8s.io/v1': ['Lease'],
  'storage.k8s.io/v1': ['VolumeAttachment*', 'CSIDriver*', 'StorageClass*'],
  'rbac.authorization.k8s.io/v1': ['Role', 'RoleBinding', 'ClusterRole*', 'ClusterRoleBinding*'],
  'admissionregistration.k8s.io/v1': ['ValidatingAdmissionPolicy*'],
};

function hasLabels({ metadata: { labels = {} } }, selector) {
  const [, not, key, value] = /^(!?)([^=]*)=?(.*)$/.exec(selector ?? '');
  return key === '' || (not ? !(key in labels) : value ? labels[key] === value : key in labels);
}

/** An API server with no controllers. `intercept` may answer a request in its place, with a status and a message. */
async function cluster(objects = [], served = SERVED) {
  const state = { objects, intercept: () => undefined };
  function answer(method, { pathname, searchParams }, body) {
    const [, version, rest = ''] = /^\/apis?\/((?:[^/]+\/)?v1)(?:\/(.+))?$/.exec(pathname);
    if (!served[version]) return [404, {}];
    const resources = served[version].map((kind) => ({
      kind: kind.replace('*', ''),
      name: kind.replace('*', '').toLowerCase(),
      namespaced: !kind.endsWith('*'),
    }));
    if (rest === '') return [200, { resources }];
    const [, namespace, kind, name] = /^(?:namespaces\/([^/]+)\/)?([^/]+)(?:\/(.+))?$/.exec(rest);
    const ofKind = state.objects.filter(
      (one) => one.kind.toLowerCase() === kind && (namespace ?? one.metadata.namespace) === one.metadata.namespace,
    );
    const found = ofKind.find(({ metadata }) => metadata.name === (name ?? body?.metadata.name));
    if (method === 'POST') {
      if (found) return [409, { message: 'already exists' }];
      state.objects.push({ ...body, metadata: { ...body.metadata, creationTimestamp: serverTime() } });
      return [201, state.objects.at(-1)];
    }
    if (!name) return [200, { items: ofKind.filter((one) => hasLabels(one, searchParams.get('labelSelector'))) }];
    if (!found) return [404, { message: 'not found' }];
    if (method === 'PATCH') Object.assign(found.spec ?? {}, body.spec);
    if (method === 'DELETE' && found.metadata.finalizers) found.metadata.deletionTimestamp = serverTime();
    else if (method === 'DELETE') state.objects = state.objects.filter((one) => one !== found);
    return [200, found];
  }
  const server = await fakeServer((request, response) => {
    void text(request).then((body) => {
      const [status, message] = state.intercept(`${request.method} ${request.url}`) ?? [];
      const [code, content] = status
        ? [status, { message }]
        : answer(request.method, new URL(request.url, 'http://localhost'), body ? JSON.parse(body) : undefined);
      response.writeHead(code, { 'content-type': 'application/json' }).end(JSON.stringify(content));
    });
  });
  onTestFinished(() => server[Symbol.dispose]());
  const { kubeconfig } = server;
  function installer(run = RUN, needs = []) {
    const nodes = [{ name: 'one', role: 'worker' }];
    const capabilities = { disposable: true };
    const connection = { platform: 'kubernetes', kubeconfig, sharedDirectory: '/state', nodes, run, capabilities };
    const images = { witness: 'w:1', 'csi-provisioner': 'p:1', 'csi-attacher': 'a:1' };
    const planned = planDeployment(new Set(needs), connection, 'witness', { podDefaults: { labels: { team: 'a' } } });
    return kubernetesInstaller({ connection, deployment: { ...planned, images } });
  }
  async function installed(...settings) {
    const run = installer(...settings);
    await run.install();
    return run;
  }
  return {
    state,
    installer,
    installed,
    api: new Api(kubeconfig, RUN),
    names: () => state.objects.map(({ kind, metadata }) => [kind, metadata.name].join(' ')),
  };
}

const of = (run, kind, name, { metadata, ...more } = {}) => ({
  kind,
  metadata: { name, labels: { [RUN_LABEL]: run }, ...metadata },
  ...more,
});
const namespaceOf = (run, age, annotations) =>
  of(run, 'Namespace', run, { metadata: { creationTimestamp: serverTime(age), annotations } });
const leaseOf = (run, age) =>
  of(run, 'Lease', 'seatrial', {
    metadata: { namespace: run },
    spec: { renewTime: serverTime(age), leaseDurationSeconds: 60 },
  });
const WITH_LEASE = { 'seatrial.test/lease-seconds': '60' };

beforeEach(() => setTimeouts({}));

test('a run removes all that it made, and nothing else', async () => {
  const { installed, names, state } = await cluster([{ kind: 'Namespace', metadata: { name: 'seatrial' } }]);
  const run = await installed();
  expect(names()).toEqual(['Namespace seatrial', `Namespace ${RUN}`, 'Lease seatrial', 'ServiceAccount probe']);
  state.objects.push({
    kind: 'Node',
    metadata: { name: 'one' },
    spec: { taints: [{ key: 'theirs' }, { key: 'ours', value: RUN }] },
  });
  expect(await run.remove()).toEqual([]);
  expect(names()).toEqual(['Namespace seatrial', 'Node one']);
  expect(state.objects[1].spec.taints).toEqual([{ key: 'theirs' }]);
});

test.each([
  [
    'renewed its Lease 30 s ago, though it began hours ago',
    [namespaceOf(OTHER, 20_000, WITH_LEASE), leaseOf(OTHER, 30)],
    true,
  ],
  ['has just made its namespace', [namespaceOf(OTHER, 1, WITH_LEASE)], true],
  ['is of a release without Leases, and an hour old', [namespaceOf(OTHER, 3600)], true],
  ['renewed its Lease 90 s ago', [namespaceOf(OTHER, 100, WITH_LEASE), leaseOf(OTHER, 90)], false],
  ['was killed before it made its Lease', [namespaceOf(OTHER, 90, WITH_LEASE)], false],
  ['is of a release without Leases, and four hours old', [namespaceOf(OTHER, 4 * 3600)], false],
  ['has no namespace any more', [], false],
])('another run that %s', async (_, marks, isAlive) => {
  const attachment = of(OTHER, 'VolumeAttachment', 'a', {
    spec: { attacher: 'nobody.seatrial.test', source: { persistentVolumeName: 'to-come' } },
  });
  const { installed, names } = await cluster([...marks, attachment, of(OTHER, 'ValidatingAdmissionPolicy', 'p')]);
  const before = names();
  const run = await installed();
  expect(await run.remove()).toEqual([]);
  expect(names()).toEqual(isAlive ? before : []);
});

test.each([
  ['on its way there', 0],
  ['on its way back', 90],
])('a first request that took 90 s %s makes neither run look dead to the other', async (_, age) => {
  const { api, state } = await cluster([namespaceOf(RUN, age, WITH_LEASE), leaseOf(OTHER, 30)]);
  using lease = await RunLease.acquire(api, state.objects[0], Date.now() - 90_000);
  expect(await lease.takeOver(OTHER)).toBe(false);
  expect(await lease.expiryOf(RUN)).toBeGreaterThan(Date.parse(serverTime()));
});

test('a run renews its Lease, and notices when it is gone', async () => {
  setTimeouts({ runLease: 600 });
  const { installed, state } = await cluster();
  const run = await installed();
  const renewTime = () => state.objects.find(({ kind }) => kind === 'Lease').spec.renewTime;
  const first = renewTime();
  expect(first).toMatch(/\.\d{6}Z$/);
  await expect.poll(renewTime, { timeout: 30_000 }).not.toBe(first);
  expect(await run.loss()).toBeUndefined();
  state.objects = state.objects.filter(({ kind }) => kind !== 'Lease');
  expect(await run.loss()).toContain(`The Lease of this run, in the namespace ${RUN}, is gone`);
  await run.remove();
});

test("a second run leaves a live run's drivers alone, and says whose they are", async () => {
  setTimeouts({ runLease: 6000 });
  const { installer, installed, names } = await cluster();
  const first = await installed(OTHER, ['witness']);
  const before = names();
  const second = installer(RUN, ['witness']);
  await expect(second.install()).rejects.toThrow(`The run ${OTHER} is alive`);
  await second.remove();
  expect(names()).toEqual(before);
  await first.remove();
});

test('a request that fails during the removal stops nothing', async () => {
  const { installed, names, state } = await cluster();
  const run = await installed();
  const failed = new Set();
  state.intercept = (request) => (failed.has(request) ? undefined : failed.add(request) && [500, 'Not now.']);
  expect(await run.remove()).toEqual([]);
  expect(names()).toEqual([]);
});

test('what stays is a leftover with its reason, and keeps its finalizer', async () => {
  setTimeouts({ cleanUp: 1000, volume: 1500 });
  const { installed, state } = await cluster();
  const run = await installed();
  const claim = of(RUN, 'PersistentVolumeClaim', 'c', {
    metadata: { namespace: RUN, finalizers: ['acme.test/backup'] },
  });
  const volume = {
    kind: 'PersistentVolume',
    metadata: { name: 'v', annotations: { 'pv.kubernetes.io/provisioned-by': 'disk' } },
    spec: { claimRef: { namespace: RUN }, persistentVolumeReclaimPolicy: 'Retain' },
  };
  const handMade = { kind: 'PersistentVolume', metadata: { name: 'theirs' }, spec: { ...volume.spec } };
  state.objects.push(claim, volume, handMade, of(RUN, 'ClusterRole', 'r'));
  state.intercept = (request) => (/^DELETE .*clusterrole/.test(request) ? [403, 'It is protected.'] : undefined);
  expect(await run.remove()).toEqual([
    { object: 'ClusterRole r', reason: 'It is protected.' },
    {
      object: `PersistentVolumeClaim ${RUN}/c`,
      reason: expect.stringContaining('held by the finalizers acme.test/backup'),
    },
    { object: 'PersistentVolume v', reason: 'It was still there after 1.5 s (timeouts.volume).' },
    { object: 'PersistentVolume theirs', reason: expect.stringContaining('not made by seatrial') },
  ]);
  expect(claim.metadata.finalizers).toEqual(['acme.test/backup']);
  expect(volume.spec.persistentVolumeReclaimPolicy).toBe('Delete');
  expect(handMade.spec.persistentVolumeReclaimPolicy).toBe('Retain');
});

test("a retained snapshot whose VolumeSnapshot is gone is deleted with its storage, and another's stays", async () => {
  const content = (name, namespace) => ({
    kind: 'VolumeSnapshotContent',
    metadata: { name },
    spec: { volumeSnapshotRef: { namespace }, deletionPolicy: 'Retain' },
  });
  const [ours, theirs] = [content('ours', RUN), content('theirs', 'backups')];
  const { installed, state } = await cluster([], {
    ...SERVED,
    'snapshot.storage.k8s.io/v1': ['VolumeSnapshotContent*'],
  });
  const run = await installed();
  state.objects.push(ours, theirs);

  expect(await run.remove()).toEqual([]);

  expect(state.objects).toEqual([theirs]);
  expect([ours, theirs].map(({ spec }) => spec.deletionPolicy)).toEqual(['Delete', 'Retain']);
});

test('a cluster that ships a snapshot controller gets no CRDs, which would mend it', async () => {
  const served = { ...SERVED, 'apiextensions.k8s.io/v1': ['CustomResourceDefinition*'] };
  const spec = { template: { spec: { containers: [{ name: 'snapshot-controller', image: 'controller' }] } } };
  const deployment = { kind: 'Deployment', metadata: { name: 'theirs', namespace: 'kube-system' }, spec };
  const { api, state } = await cluster([deployment], served);

  expect(await installSnapshotDefinitions(api)).toBe(false);
  expect(state.objects).toEqual([deployment]);
});

test('a kind whose definition has been deleted has no objects left', async () => {
  const kind = { apiVersion: 'snapshot.storage.k8s.io/v1', kind: 'VolumeSnapshotClass' };
  const served = { ...SERVED, [kind.apiVersion]: [`${kind.kind}*`] };
  const { api } = await cluster([{ ...kind, metadata: { name: 'ours' } }], served);
  expect(await api.listIfServed(kind)).toHaveLength(1);

  served[kind.apiVersion] = undefined;

  expect(await api.listIfServed(kind)).toEqual([]);
});

test("our drivers' pods have the standard labels and resources, and get what SELinux and OpenShift ask for", async () => {
  const { installed, state } = await cluster([], {
    ...SERVED,
    'security.openshift.io/v1': ['SecurityContextConstraints*'],
  });
  const run = await installed(RUN, ['witness']);
  const all = (wanted) => state.objects.filter(({ kind }) => kind === wanted);
  expect(all('Deployment')).toHaveLength(3);
  for (const { metadata, spec } of all('Deployment').map((one) => one.spec.template)) {
    expect(metadata.labels).toMatchObject({
      team: 'a',
      'app.kubernetes.io/name': 'seatrial',
      'app.kubernetes.io/managed-by': 'seatrial',
    });
    expect(spec.tolerations).toContainEqual({ key: 'node.kubernetes.io/out-of-service', operator: 'Exists' });
    expect(spec.containers).toMatchObject([
      { securityContext: { privileged: true }, resources: { requests: { cpu: '20m' }, limits: { memory: '512Mi' } } },
    ]);
  }
  expect(all('Namespace').map(({ metadata }) => metadata.labels['app.kubernetes.io/managed-by'])).toEqual([
    'seatrial',
    'seatrial',
  ]);
  expect(all('Role')).toMatchObject([{ rules: [{ resourceNames: ['privileged'], verbs: ['use'] }] }]);
  expect(all('RoleBinding')).toMatchObject([{ subjects: [{ name: 'system:serviceaccounts:seatrial-system' }] }]);
  expect(all('CSIDriver')[0].metadata.labels).toHaveProperty(['security.openshift.io/csi-ephemeral-volume-profile']);
  await run.remove();
});

const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { namespace: RUN, name: 'p' }, spec: idlePodSpec('one') };
const quota = (used) =>
  `pods "p" is forbidden: exceeded quota: q, requested: pods=1, used: pods=${used}, limited: pods=${used}`;

test('a pod waits for room in a quota', async () => {
  const { api, state, names } = await cluster();
  const refusals = [[403, quota(4)]];
  state.intercept = (request) => (request.startsWith('POST') ? refusals.pop() : undefined);
  await api.apply(pod);
  expect(names()).toEqual(['Pod p']);
});

test.each([
  [403, quota(0)],
  [422, "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no owner"],
  [400, 'admission webhook "kyverno" denied the request:\n\n  no owner'],
])('a refusal by a policy is one sentence, with the label to exempt (%i)', async (...refusal) => {
  const { api, state } = await cluster();
  state.intercept = (request) => (request.startsWith('POST') ? refusal : undefined);
  await expect(api.apply(pod)).rejects.toThrow(
    `Could not create Pod ${RUN}/p: ${refusal[1].replace(/\s+/g, ' ')}. Exempt what has the label app.kubernetes.io/managed-by=seatrial`,
  );
});

test("a creation that arrives twice is one, and another's object is never taken over", async () => {
  const { api, state } = await cluster([{ kind: 'Namespace', metadata: { name: 'theirs' } }]);
  await api.apply(pod);
  expect(await api.apply(pod)).toMatchObject({ metadata: { name: 'p' } });
  expect(state.objects).toHaveLength(2);
  await expect(api.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'theirs' } })).rejects.toThrow(
    'seatrial did not make it',
  );
});
