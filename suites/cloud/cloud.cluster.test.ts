import { KubeConfig, KubernetesObjectApi } from '@kubernetes/client-node';
import { beforeAll, describe, expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { stringify } from 'yaml';
import { resolveTarget } from '../../harness/config/catalogue.ts';
import { clientEnvironment } from '../../harness/containers/client.ts';
import { waitFor } from '../../harness/process/waiting.ts';
import { Api } from '../../harness/platforms/kubernetes/api.ts';
// The private engine starts programs that exist only once they are compiled.
import { openEngine } from '../../dist/harness/containers/engine.js';
import { programImages } from '../../dist/harness/containers/images/programs.js';
import { startCluster } from '../../dist/harness/distributions/start.js';

const { write, resultsIn, seatrial } = testFolder();

const RBAC = 'rbac.authorization.k8s.io';
const name = 'cloud-controller-manager';
const metadata = { name, namespace: 'kube-system' };
const rule = (resource, verbs, group = '') => ({ apiGroups: [group], resources: [resource], verbs: verbs.split(' ') });
const role = (rules) => ({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name }, rules });
const binding = (roleName, subject, bindingName = roleName) => ({
  apiVersion: `${RBAC}/v1`,
  kind: 'ClusterRoleBinding',
  metadata: { name: bindingName },
  roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: roleName },
  subjects: [subject],
});
const workload = (kind, container, more = {}) => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: { name, ...more.metadata },
  spec: {
    ...more.spec,
    selector: { matchLabels: { name } },
    template: {
      metadata: { labels: { name } },
      spec: {
        serviceAccountName: name,
        hostNetwork: true,
        nodeSelector: { nowhere: '' },
        volumes: [{ name: 'config', secret: { secretName: 'absent' } }],
        containers: [
          { name: 'proxy', image: 'proxy.invalid/p' },
          { name: 'main', image: 'acme.invalid/ccm:1', ...container },
        ],
      },
    },
  },
});
const basics = [
  rule('leases', 'get create update', 'coordination.k8s.io'),
  rule('configmaps', 'get list watch'),
  rule('events', 'create patch'),
  rule('services', 'list watch'),
  rule('nodes', 'list watch'),
];
const account = { kind: 'ServiceAccount', ...metadata };

/** What the cluster has already, under the names that the charts use too. It may do anything. */
const incumbent = [
  { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
  role([rule('*', '*', '*')]),
  binding(name, account),
  {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata,
    spec: { holderIdentity: 'theirs', leaseDurationSeconds: 3600 },
  },
  workload('Deployment', {}, { metadata, spec: { replicas: 0 } }),
  { ...role([rule('nodes', 'delete')]), metadata: { name: 'anyone-deletes-nodes' } },
  binding('anyone-deletes-nodes', { apiGroup: RBAC, kind: 'Group', name: 'system:serviceaccounts:kube-system' }),
];

const documents = (...objects) => objects.map((object) => stringify(object)).join('---\n');
const files = {
  // It lacks `patch services`, which its provider needs, and `delete nodes`, which the cluster gives to anyone.
  'gap/Chart.yaml': 'apiVersion: v2\nname: gap\nversion: 1.0.0\n',
  'gap/templates/rbac.yaml': documents({
    kind: 'List',
    items: [
      role([
        ...basics,
        rule('nodes', 'get update patch'),
        rule('nodes/status', 'patch'),
        rule('services/status', 'patch'),
      ]),
      binding(name, account),
    ],
  }),
  'gap/charts/pod/Chart.yaml': 'apiVersion: v2\nname: pod\nversion: 1.0.0\n',
  'gap/charts/pod/templates/all.yaml': documents(
    { apiVersion: 'monitoring.coreos.com/v1', kind: 'ServiceMonitor', metadata },
    workload('DaemonSet', {
      command: ['sh', '-c', 'exec /ccm --cloud-provider=$(PROVIDER) --acme-zone=a \\\n --cloud-config=/etc/absent'],
      env: [{ name: 'PROVIDER', value: '{{ .Values.provider }}' }],
    }),
  ),
  'values.yaml': 'pod: { provider: openstack }',
  // It lacks only what its provider is declared to need.
  'declared.yaml': documents(
    role([...basics, rule('serviceaccounts', 'get create'), rule('serviceaccounts/token', 'create')]),
    binding(name, { kind: 'User', name: `system:serviceaccount:acme:${name}` }),
    workload('Deployment', {
      args: [
        '--cloud-provider=acme',
        '--use-service-account-credentials',
        '--leader-elect=false',
        '--allocate-node-cidrs',
      ],
    }),
  ),
};
const sources = {
  gap: { chart: 'gap', values: ['values.yaml'] },
  declared: {
    manifests: ['declared.yaml'],
    namespace: 'acme',
    clientName: 'acme-client',
    needs: [{ resources: ['secrets'], verbs: ['get'], namespace: 'acme' }],
  },
};

const KINDS = {
  v1: ['Namespace', 'Node', 'Service', 'ServiceAccount', 'Secret'],
  'coordination.k8s.io/v1': ['Lease'],
  [`${RBAC}/v1`]: ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'],
};

/** The incumbent's objects as they are, and the name of anything of seatrial's. */
async function stateOf(api) {
  const lists = Object.entries(KINDS).flatMap(([apiVersion, kinds]) =>
    kinds.map((kind) => api.listIfServed({ apiVersion, kind })),
  );
  const all = (await Promise.all(lists)).flat();
  const theirs = await Promise.all(incumbent.map((object) => api.get(object)));
  return {
    ours: all
      .map((one) => `${one.kind} ${one.metadata.name}`)
      .filter((title) => / seatrial-(cloud|st)| (service|route)-controller$/.test(title)),
    theirs: theirs.map((one) => ({ ...one, status: undefined, metadata: [one.metadata.uid, one.metadata.labels] })),
  };
}

describe("users' cloud controllers, on an external cluster that has one already", () => {
  let before, after, run;
  const check = (target, id) =>
    resultsIn(`results/${target}`).checks.find((one) => one.id === `cloud/${id}-credentials`);

  beforeAll(async () => {
    const progress = { say: console.log, task: (_, work) => work() };
    await using engine = await openEngine({ progress });
    const images = await programImages(engine, ['cloud-controller'], progress);
    await using cluster = await startCluster({ ...resolveTarget('kind@1.34'), workers: 0 }, { engine, progress });
    await cluster.loadImages([...images.values()]);
    const { kubeconfig } = cluster.connection;
    const api = new Api(kubeconfig);
    // Not `api.apply`, which would label them as seatrial's.
    const config = new KubeConfig();
    config.loadFromFile(kubeconfig);
    for (const object of incumbent) await KubernetesObjectApi.makeApiClient(config).create(object);
    // Pod Security would keep out a kube-proxy that is not there yet.
    const proxies = () =>
      api.list({ apiVersion: 'v1', kind: 'Pod', namespace: 'kube-system', labels: 'k8s-app=kube-proxy' });
    await waitFor('a pod of kube-proxy', async () => (await proxies()).length > 0, { limit: 'wait' });
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await api.merge({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'kube-system', labels } });
    const targets = Object.entries(sources).map(([target, cloudController]) => ({
      name: target,
      kubeconfig,
      disposable: true,
      hooks: { loadImages: ['true'] },
      cloudController,
    }));
    for (const [file, text] of Object.entries({ ...files, 'seatrial.yaml': stringify({ targets }) })) write(file, text);

    before = await stateOf(api);
    run = await seatrial(['run', 'gap', 'declared', '--only', 'cloud/*'], {
      env: clientEnvironment(engine.address),
      stdio: ['ignore', 'inherit', 'inherit'],
    });
    after = await stateOf(api);
  });

  test('leaves the cluster as it was', () => {
    expect(after).toEqual(before);
    expect(run.exitCode).toBe(1);
  });

  test("finds the chart's gap, although the cluster grants that to the same account", () => {
    const { outcome, findings, message } = check('gap', 'load-balancer-with-shared');
    expect(outcome).toBe('failed');
    expect(findings).toMatchObject([{ key: `refused: system:serviceaccount:kube-system:${name} patch services` }]);
    expect(message).toContain("The provider's own binary was not run");
  });

  test.each([
    ['gap', 'leader-is-elected-with-shared', 'passed', /kube-system\/cloud-controller-manager/],
    ['gap', 'node-is-initialized-with-shared', 'passed', /binary was not run.*acme\.invalid\/ccm:1/],
    ['gap', 'stopped-node-is-tainted-with-shared', 'passed', /shutdown taint/],
    ['gap', 'node-is-removed-with-shared', 'skipped', /This cluster grants .*delete nodes/],
    ['gap', 'routes-follow-nodes-with-shared', 'unsupported', /--allocate-node-cidrs/],
    ['gap', 'metrics-can-be-scraped-with-shared', 'unsupported', /does not offer/],
    ['gap', 'load-balancer-with-controller', 'skipped', /ships with shared/],
    ['declared', 'load-balancer-is-deleted-with-controller', 'passed', /released/],
    ['declared', 'routes-follow-nodes-with-controller', 'passed', /was routed/],
    ['declared', 'leader-is-elected-with-controller', 'unsupported', /--leader-elect=false/],
    ['declared', 'load-balancer-with-shared', 'skipped', /ships with per-controller/],
  ])('%s: %s is %s', (target, id, outcome, message) => {
    expect(check(target, id)).toMatchObject({ outcome, message: expect.stringMatching(message) });
  });

  test("judges the chart's pod, and takes neither a stand-in nor a scaled-down controller for an installed one", () => {
    const result = (id) => resultsIn('results/gap').checks.find((one) => one.id === `cloud/${id}`);
    expect(result('pod-is-admitted').findings).toMatchObject([{ key: 'pod refused: Pod Security' }]);
    expect(result('pod-is-scheduled-on-a-new-cluster').message).toContain('uninitialized');
    expect(result('installed-controller-is-allowed-its-requests').outcome).toBe('unsupported');
  });

  test('holds a provider to its declared needs, and to no others', () => {
    expect(check('declared', 'no-request-is-refused-with-controller').findings).toMatchObject([
      { key: 'refused: system:serviceaccount:kube-system:acme-client get secrets', facts: { namespace: 'acme' } },
    ]);
  });

  test('says what the other mode would need', () => {
    expect(check('gap', 'load-balancer-with-controller').advice[0]).toContain('create serviceaccounts/token');
    expect(check('declared', 'load-balancer-with-shared').advice[0]).toContain('patch services/status');
  });
});
