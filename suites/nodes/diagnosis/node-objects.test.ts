import { describe, expect, test } from 'vitest';
import { addressTroubles } from './addresses.ts';
import { controllerPodsIn } from './controller-pods.ts';
import { providerIdTroubles } from './provider-ids.ts';
import { findingsOf, isReal, UNINITIALIZED } from './real-nodes.ts';
import { sampleNode as node } from './samples.ts';
import { whyUninitialized } from './uninitialized-taint.ts';

const keys = (troubles) => troubles.map(({ node: name, finding }) => `${name}: ${finding.key}`);

test.each([
  ['a Ready node', node('a'), true],
  ['one whose network is not up', node('a', { ready: 'False' }), true],
  ['one whose kubelet is silent', node('a', { ready: 'Unknown' }), false],
  ['one that has never reported', { metadata: { name: 'joining' } }, false],
  ["another check's", node('a', { labels: { 'seatrial.test/run': 'run' } }), false],
  ['a virtual one', node('a', { labels: { type: 'virtual-kubelet' } }), false],
  ["kwok's", node('a', { annotations: { 'kwok.x-k8s.io/node': 'fake' } }), false],
  ['one that is being scaled away', node('a', { taints: ['ToBeDeletedByClusterAutoscaler'] }), false],
])('whether %s is judged', (_, one, isJudged) => expect(isReal(one)).toBe(isJudged));

describe('addresses', () => {
  const at = (name, ...addresses) => node(name, { addresses });
  const [first, second] = ['InternalIP 10.0.2.15', 'InternalIP 10.0.2.16'];

  test.each([
    ['only public addresses', [at('a', 'ExternalIP 203.0.113.1'), at('b', 'ExternalIP 2001:db8::1')], []],
    ['the loopback on a single node', [at('a', 'InternalIP 127.0.0.1')], []],
    ['one NAT gateway', [at('a', first, 'ExternalIP 203.0.113.1'), at('b', second, 'ExternalIP 203.0.113.1')], []],
    [
      'private networks of their own',
      [at('a', first, 'ExternalIP 203.0.113.1'), at('b', first, 'ExternalIP 203.0.113.2')],
      [],
    ],
    ["a replaced Node's address", [at('a', first), node('b', { addresses: [first], ready: 'False' })], []],
    [
      'an edge node',
      [at('a', first), node('b', { addresses: [first], labels: { 'node-role.kubernetes.io/edge': '' } })],
      [],
    ],
    ['none yet from the cloud controller', [node('a', { taints: [UNINITIALIZED] })], []],
    ['only a host name', [at('a', 'Hostname a')], ['a: node-address: none']],
    ['the loopback among others', [at('a', 'InternalIP 127.0.1.1'), at('b', first)], ['a: node-address: only local']],
    ['a link-local address', [at('a', 'InternalIP fe80::1'), at('b', first)], ['a: node-address: only local']],
    ["a hypervisor's NAT address", [at('a', first), at('b', first), at('c', second)], ['a, b: node-address: shared']],
  ])('%s', (_, nodes, wanted) => expect(keys(addressTroubles(nodes))).toEqual(wanted));

  test('nodes with one cause have one finding', () => {
    expect(findingsOf(addressTroubles([at('a'), at('b'), at('c')]))).toMatchObject([{ facts: { also: 'b, c' } }]);
  });
});

describe('provider ids', () => {
  const annotations = { 'alpha.kubernetes.io/provided-node-ip': '10.0.0.1' };
  const external = node('a', { annotations });
  const withId = (name, providerID) => node(name, { providerID });

  test.each([
    ['bare metal', [node('a'), node('b')], [], []],
    ['a machine outside the cloud', [node('a'), withId('b', 'aws:///zone/i-1')], ['aws'], []],
    ['a provider that may give none', [external], ['acme'], []],
    ['a node that waits for its controller', [node('a', { annotations, taints: [UNINITIALIZED] })], ['aws'], []],
    ['none from a provider that gives them', [external], ['hcloud'], ['a: provider-id: missing']],
    ['none, unlike its peer', [external, withId('b', 'acme://2')], [], ['a: provider-id: missing']],
    ['a failed look-up', [withId('a', 'aws:////')], [], ['a: provider-id: names no machine']],
    ['a template', [withId('a', 'acme://{{ instance_id }}')], [], ['a: provider-id: names no machine']],
    ['a cloned machine', [withId('a', 'acme://1'), withId('b', 'acme://1')], [], ['a, b: provider-id: shared']],
  ])('%s', (_, nodes, providers, wanted) => expect(keys(providerIdTroubles(nodes, providers))).toEqual(wanted));
});

describe('the uninitialized taint', () => {
  const pod = (container, { state = { running: {} }, nodeName = 'a', labels, conditions } = {}) => ({
    metadata: { namespace: 'kube-system', name: 'ccm', labels },
    spec: { nodeName, containers: [{ name: 'main', ...container }] },
    status: { conditions, containerStatuses: [{ name: 'main', state }] },
  });
  const acme = { args: ['--cloud-provider=acme'] };
  const why = (pods, log) => whyUninitialized('worker-1', { pods: controllerPodsIn(pods) }, log);

  test('other programs with the flag, and our stand-in, are no cloud controller', () => {
    const others = [
      pod({ command: ['kube-controller-manager', '--cloud-provider=external'] }),
      pod({ image: 'example/cluster-autoscaler:1', ...acme }),
      pod(acme, { labels: { 'seatrial.test/run': 'run' } }),
    ];
    expect(why(others).key).toBe('uninitialized: no cloud controller');
  });

  test('a managed controller is known by its Lease', () => {
    const { facts } = whyUninitialized('a', { pods: [], lease: 'kube-system/cloud-controller-manager' });
    expect(facts.controller).toBe('the holder of the Lease kube-system/cloud-controller-manager');
  });

  test('a controller that does not tolerate the taint gets that fix', () => {
    const conditions = [{ type: 'PodScheduled', message: `1 node(s) had untolerated taint {${UNINITIALIZED}: true}` }];
    expect(why([pod(acme, { nodeName: '', conditions })]).fix).toContain('tolerate');
  });

  test('a controller that keeps exiting is named', () => {
    const crashing = pod(
      { image: 'example/acme-cloud-controller-manager:1' },
      { state: { waiting: { reason: 'CrashLoopBackOff' } } },
    );
    expect(why([crashing]).facts).toMatchObject({ controller: 'the pod kube-system/ccm', seen: 'CrashLoopBackOff' });
  });

  test('one that still pulls its image gives no verdict', () => {
    expect(() => why([pod(acme, { state: { waiting: { reason: 'ContainerCreating' } } })])).toThrow(
      'has not started yet',
    );
  });

  test("one that runs is quoted on this node, and not on another's", () => {
    const line = (name) => `E0412 03:52:37.88 1 node_controller.go:244] error syncing '${name}': instance not found`;
    expect(why([pod(acme)], `${line('worker-1')}\n${line('worker-10')}`).facts.log).toBe(line('worker-1'));
  });
});
