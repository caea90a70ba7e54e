import { describe, expect, it } from 'vitest';
import { ApiError, permissionText } from '../../harness/sdk/index.ts';
import { Scope } from '../../harness/sdk/scope.ts';
import { allLimitsMs, withTimeouts } from '../../harness/process/timeouts.ts';
import { resultOf } from '../../scripts/check-outcome.ts';
import { INSTALLATION_LABEL } from './fixtures/view.ts';

const ALLOWED = 'cloud/installed-controller-is-allowed-its-requests';
const LEADS = 'cloud/installed-controller-leads';
const BALANCER = 'cloud/installed-controller-serves-a-load-balancer';
const NAME = 'cloud-controller-manager';
const ACCOUNT = 'system:serviceaccount:kube-system:ccm';

const inSystem = (name: string, more = {}): object => ({ name, namespace: 'kube-system', ...more });
const podSpec = (args: string[], container = {}, more = {}): object => ({
  serviceAccountName: 'ccm',
  containers: [{ name: 'main', image: `acme/${NAME}:1`, args, ...container }],
  ...more,
});
const deployment = (args: string[], container = {}, more = {}): object => ({
  kind: 'Deployment',
  metadata: inSystem('ccm'),
  spec: { template: { spec: podSpec(args, container) }, ...more },
});
const staticPod = (...args: string[]): object => ({
  kind: 'Pod',
  metadata: inSystem('ccm-cp', { annotations: { 'kubernetes.io/config.mirror': 'x' } }),
  spec: podSpec(['--kubeconfig=/k', ...args], {}, { hostNetwork: true, nodeName: 'cp' }),
});
const lease = (name = NAME, holderIdentity = 'cp_1'): object => ({
  kind: 'Lease',
  metadata: inSystem(name),
  spec: { holderIdentity, renewTime: 'then' },
});
const node = (providerID: string): object => ({ kind: 'Node', spec: { providerID } });
const bound = (name: string): object => ({ kind: 'ClusterRoleBinding', subjects: [{ kind: 'User', name }] });

interface Given {
  /** Matches `user request` of what the authorizers deny. */
  denied?: RegExp;
  version?: string;
  declared?: object;
  kube?: object;
}

/** The outcome, the message and the advice of a check on a cluster that has these objects, in one text. */
function seenBy(id: string, objects: object[], given: Given = {}): Promise<string> {
  const advice: string[] = [];
  const scope = new Scope();
  const kube = {
    list: async ({ kind }) => objects.filter((one) => 'kind' in one && one.kind === kind),
    get: async ({ kind }) => objects.find((one) => 'kind' in one && one.kind === kind),
    accessReview: async ({ user }, request) => ({ allowed: !given.denied?.test(`${user} ${permissionText(request)}`) }),
    ...given.kube,
  };
  return withTimeouts({ settling: 1, loadBalancerNotice: 1, wait: 3000, loadBalancer: 3000 }, async () => {
    const { outcome, message } = await resultOf(id, {
      kube,
      cluster: { version: given.version ?? '1.34.0' },
      deployment: { installedCloudController: given.declared },
      timeouts: allLimitsMs(),
      waitFor: (what, look, options) => scope.waitFor(what, look, options),
      advise: (text) => void advice.push(text),
      uniqueName: () => 'lb',
      defer: () => {},
      attach: () => {},
    });
    return [`${outcome}: ${message}`, ...advice.map((text) => `advice: ${text}`)].join(' ').replaceAll(/\s+/g, ' ');
  });
}

describe('what is no installed controller', () => {
  const standIn = { kind: 'Pod', metadata: inSystem('p', { labels: { [INSTALLATION_LABEL]: 'x' } }) };
  it.each<[string, object[]]>([
    [
      'the stand-in',
      [{ ...standIn, spec: podSpec(['--cloud-provider=seatrial']) }, lease('seatrial-cloud-st00000000-as1')],
    ],
    ['one that is scaled down', [deployment(['--cloud-provider=aws'], {}, { replicas: 0 })]],
    ['an in-tree provider', [deployment(['--cloud-provider=aws'], { image: 'k/kube-controller-manager:1' })]],
    ['an operator', [deployment([], { image: `acme/cluster-${NAME}-operator:1` })]],
    ['an autoscaler', [deployment(['--cloud-provider=aws'], { image: 'k/cluster-autoscaler:1' })]],
    ["a hosted cluster's controller", [deployment(['--cloud-provider=aws', '--kubeconfig=/tenant'])]],
  ])('%s', async (_, objects) => {
    expect(await seenBy(ALLOWED, objects, { denied: /./ })).toMatch(/^unsupported/);
  });
});

describe('access reviews', () => {
  const gce = deployment(['--cloud-provider=gce', '--use-service-account-credentials']);
  const acme = deployment(['--cloud-provider=acme']);
  const k3s = [node('k3s://a'), bound(`k3s-${NAME}`)];
  const writer = { verb: 'update', user: { username: 'ccm-user', groups: [] }, responseStatus: { code: 200 } };
  const audited = {
    auditLog: { entries: async () => [{ ...writer, objectRef: inSystem(NAME, { resource: 'leases' }) }] },
  };
  const uid = { kind: 'ConfigMap', metadata: inSystem('ingress-uid') };

  it.each<[string, object[], Given, RegExp]>([
    ['all is allowed', [gce], {}, /^passed: Deployment kube-system\/ccm runs as \S+:ccm with per-controller/],
    [
      "a provider's own account",
      [gce],
      { denied: /:cloud-provider patch/ },
      /^failed: .*:cloud-provider may not patch services\/status/,
    ],
    ['a lease to create', [gce], { denied: /create leases/ }, /^failed/],
    ['a lease that exists', [gce, lease()], { denied: /create leases/ }, /^passed/],
    ['a ConfigMap to create', [gce], { denied: /create configmaps/ }, /^failed/],
    ['a ConfigMap that exists', [gce, uid], { denied: /create configmaps/ }, /^passed/],
    ['a loop that it may not have', [acme], { denied: /services/ }, /^passed.*advice: .*patch services\/status/],
    ['a loop that is declared', [acme], { denied: /services/, declared: { loops: ['service'] } }, /^failed/],
    ['a loop that is seen at work', [acme, node('acme://a')], { denied: /update nodes/ }, /^failed/],
    ['a look-up that it may skip', [acme], { denied: /configmaps/ }, /^passed.*advice: .*get configmaps/],
    [
      'a flag with no value',
      [deployment(['--cloud-provider=acme', '--controllers=$(LOOPS)'])],
      {},
      /^skipped: .*LOOPS/,
    ],
    ['a static pod', [staticPod('--cloud-provider=aws'), lease()], { denied: /./ }, /^skipped: .*user in a file/],
    [
      'the same with an audit log',
      [staticPod('--cloud-provider=aws'), lease()],
      { denied: /^ccm-user delete/, kube: audited },
      /^failed: .*ccm-user may not delete nodes/,
    ],
    [
      "the same with its loops' accounts",
      [staticPod('--cloud-provider=gce', '--use-service-account-credentials')],
      { denied: /:cloud-provider / },
      /^failed/,
    ],
    ["RKE2's static pod", [staticPod('--cloud-provider=rke2'), bound(`rke2-${NAME}`)], {}, /^passed: .*runs as rke2-/],
    [
      'k3s before servicelb was a loop',
      k3s,
      { denied: /services\/status/, version: '1.22.5+k3s1' },
      /^passed: k3s's built-in/,
    ],
    [
      'k3s since then',
      k3s,
      { denied: /services\/status/, version: '1.31.0+k3s1' },
      /^failed: .*k3s-cloud-controller-manager may not/,
    ],
    ['a managed one', [lease()], { denied: /./ }, /^skipped: .*accounts and flags cannot be read/],
    [
      'a limited user',
      [gce],
      { kube: { accessReview: () => Promise.reject(new ApiError('Review', 403, 'no')) } },
      /^skipped/,
    ],
  ])('%s', async (_, objects, given, seen) => {
    expect(await seenBy(ALLOWED, objects, given)).toMatch(seen);
  });

  it('takes the lease that its pod holds, where the provider has built another name in', async () => {
    const pod = {
      kind: 'Pod',
      metadata: inSystem('ccm-1-a', { ownerReferences: [{ kind: 'ReplicaSet', name: 'ccm-1' }] }),
    };
    const objects = [acme, pod, lease('acme-ccm', 'ccm-1-a_1')];
    expect(await seenBy(ALLOWED, objects, { denied: new RegExp(`leases\\S+ kube-system/${NAME}`) })).toMatch(/^passed/);
    expect(await seenBy(ALLOWED, objects, { denied: /kube-system\/acme-ccm/ })).toContain(
      `${ACCOUNT} may not get leases`,
    );
  });
});

describe.concurrent('leading', () => {
  const aws = deployment(['--cloud-provider=aws']);
  const renewing = { get: async () => ({ spec: { holderIdentity: 'far_1', renewTime: String(performance.now()) } }) };
  const nowhere = { ...aws, kind: 'DaemonSet', status: { desiredNumberScheduled: 0 } };

  it.each<[string, object[], Given, RegExp]>([
    ['a managed one', [lease()], { kube: renewing }, /^passed: .*far_1 renewed/],
    ['a lease that was left behind', [lease()], {}, /^skipped: Nobody has renewed/],
    ['no election', [deployment(['--cloud-provider=aws', '--leader-elect=false'])], {}, /^unsupported/],
    ['a lease that is denied', [aws, lease()], { denied: /update leases/ }, /^failed: .*never leads/],
    ['a DaemonSet with no node', [nowhere], {}, /^failed: .*no node has the labels/],
    ['lateness alone', [aws, lease()], {}, /^error/],
  ])('%s', async (_, objects, given, seen) => {
    expect(await seenBy(LEADS, objects, given)).toMatch(seen);
  });
});

describe.concurrent('a real load balancer', () => {
  const warning = (message: string): object => ({
    kind: 'Event',
    type: 'Warning',
    reason: 'SyncLoadBalancerFailed',
    message,
  });
  const pending = [{ kind: 'Service' }, { kind: 'Event', reason: 'EnsuringLoadBalancer' }];
  const refused = warning(`User "${ACCOUNT}" cannot patch resource "services" in API group ""`);
  const kube = { apply: async () => {}, patch: async () => {} };

  it.each<[string, object[], RegExp | undefined, RegExp]>([
    ['nothing serves it', [{ kind: 'Service' }], undefined, /^unsupported/],
    ['a refusal that stands', [...pending, refused], /patch services/, /^failed: The Service never got an address/],
    ['a refusal that is over', [...pending, refused], undefined, /^error/],
    ["a cloud's error", [...pending, warning('quota exceeded')], undefined, /^error: .*quota exceeded/],
  ])('%s', async (_, objects, denied, seen) => {
    expect(await seenBy(BALANCER, objects, { denied, kube })).toMatch(seen);
  });

  it.each([
    ['waits for a new sync', undefined, /^error: .*no new sync/],
    ['does not wait for one that cannot be recorded', /patch events/, /^passed: .*advice: No event could show/],
  ])('after a change of port, %s', async (_, denied, seen) => {
    const objects = [
      deployment(['--cloud-provider=aws']),
      ...['EnsuringLoadBalancer', 'EnsuredLoadBalancer'].map((reason) => ({ kind: 'Event', reason })),
      { kind: 'Service', status: { loadBalancer: { ingress: [{ hostname: 'lb.test' }] } } },
    ];
    expect(await seenBy(BALANCER, objects, { denied, kube: { ...kube, delete: async () => objects.pop() } })).toMatch(
      seen,
    );
  });

  it('claims no change of port, and no release, that it has not seen', async () => {
    const objects = [{ kind: 'Service', status: { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } } }];
    const seen = await seenBy(BALANCER, objects, { kube: { ...kube, delete: async () => objects.pop() } });
    expect(seen).toMatch(
      /^passed: The Service got the address 192.0.2.1. It was deleted. advice: .*port.*advice: No finalizer/,
    );
  });
});
