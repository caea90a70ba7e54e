import { describe, expect, it } from 'vitest';
import { whyItMayRunElsewhere } from '../spec/placement.ts';
import { daemonSet, shipped } from '../spec/samples.ts';
import type { NodeFacts } from './node-selection.ts';
import { judgeScheduling, UNINITIALIZED, type Scheduling } from './scheduling.ts';

const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';
const NOT_READY = 'node.kubernetes.io/not-ready';

const controlPlane: NodeFacts = {
  name: 'cp',
  labels: { [CONTROL_PLANE]: '' },
  taints: [{ key: CONTROL_PLANE, effect: 'NoSchedule' }],
};
const worker: NodeFacts = { name: 'w', labels: {}, taints: [] };
const tolerating = (...keys: string[]): object[] => keys.map((key) => ({ key, operator: 'Exists' }));
const healthy = {
  hostNetwork: true,
  priorityClassName: 'system-cluster-critical',
  nodeSelector: { [CONTROL_PLANE]: '' },
  tolerations: tolerating(UNINITIALIZED, NOT_READY, CONTROL_PLANE),
};
const requiring = (...terms: object[][]): object => ({
  nodeSelector: {},
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: terms.map((matchExpressions) => ({ matchExpressions })),
      },
    },
  },
});

interface Circumstances {
  nodes?: NodeFacts[];
  flags?: string[];
  networkStartsFirst?: boolean;
}

function judged(pod: object, given: Circumstances = {}): Scheduling {
  const { nodes = [controlPlane, worker], flags = [], networkStartsFirst } = given;
  const spec = shipped([daemonSet({ args: ['--cloud-provider=acme', ...flags] }, { ...healthy, ...pod })]);
  return judgeScheduling({ ...spec, networkStartsFirst }, nodes);
}

const withoutNotReady = { tolerations: tolerating(UNINITIALIZED, CONTROL_PLANE) };

describe('the causes that keep a pod off a new cluster', () => {
  it.each<[string, object, Circumstances, string[]]>([
    ['none', {}, {}, []],
    ['no toleration of not-ready', withoutNotReady, {}, [`untolerated: ${NOT_READY}`]],
    [
      'not-ready with the wrong effect',
      { tolerations: [...withoutNotReady.tolerations, { key: NOT_READY, operator: 'Exists', effect: 'NoExecute' }] },
      {},
      [`untolerated: ${NOT_READY}`],
    ],
    ['the same on the pod network, which it waits for anyway', { ...withoutNotReady, hostNetwork: false }, {}, []],
    ['the same where the network starts first', withoutNotReady, { networkStartsFirst: true }, []],
    [
      "a toleration without the taint's value",
      { tolerations: [...tolerating(NOT_READY, CONTROL_PLANE), { key: UNINITIALIZED, effect: 'NoSchedule' }] },
      {},
      [`untolerated: ${UNINITIALIZED}`],
    ],
    ['no node loop', { tolerations: tolerating(CONTROL_PLANE) }, { flags: ['--controllers=*,-cloud-node'] }, []],
    ['a toleration of everything', { tolerations: [{ operator: 'Exists' }] }, {}, []],
    ['a pod that names its node', { tolerations: [], nodeName: 'cp' }, {}, []],
    [
      'only the former name of the role',
      { tolerations: tolerating(UNINITIALIZED, NOT_READY, 'node-role.kubernetes.io/master') },
      {},
      [`untolerated: ${CONTROL_PLANE}`],
    ],
    [
      "k3s's value of the role",
      {},
      { nodes: [{ ...worker, labels: { [CONTROL_PLANE]: 'true' } }] },
      ['selects no node'],
    ],
    ['a control plane with no nodes', {}, { nodes: [worker] }, ['selects no node']],
    [
      'one of two terms',
      requiring(
        [{ key: 'node-role.kubernetes.io/master', operator: 'Exists' }],
        [{ key: CONTROL_PLANE, operator: 'Exists' }],
      ),
      {},
      [],
    ],
    [
      'a node that is cordoned now',
      {},
      { nodes: [{ ...controlPlane, taints: [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }] }] },
      [],
    ],
  ])('%s', (_, pod, given, keys) => {
    const { findings, undecided } = judged(pod, given);
    expect({ keys: findings.map(({ key }) => key), undecided }).toEqual({ keys, undecided: undefined });
  });
});

it.each<[object, Circumstances, RegExp]>([
  [{ nodeSelector: { [CONTROL_PLANE]: '', pool: 'system' } }, {}, /pool="system", and no node/],
  [
    {},
    { nodes: [{ ...controlPlane, taints: [{ key: 'acme/starting', effect: 'NoSchedule' }] }] },
    /cp has acme\/starting/,
  ],
])("has no verdict on a label or taint that may be only this cluster's: %#", (pod, given, reason) => {
  expect(judged(pod, given)).toMatchObject({ findings: [], nodes: [], undecided: expect.stringMatching(reason) });
});

it.each<[object, RegExp[]]>([
  [{}, []],
  [{ priorityClassName: '' }, [/no priority class/]],
  [{ hostNetwork: false }, [/pod network/, /cluster's DNS/]],
  [{ nodeSelector: {}, tolerations: tolerating(UNINITIALIZED, NOT_READY) }, [/waits for a worker/]],
  [
    requiring([{ key: 'topology.kubernetes.io/zone', operator: 'In', values: ['a'] }]),
    [/zone, which a new node lacks/],
  ],
])('only advises on what may keep it from running: %#', (pod, advice) => {
  expect(judged(pod)).toMatchObject({ findings: [], advice: advice.map((one) => expect.stringMatching(one)) });
});

it("knows that a DaemonSet on the host's network tolerates a node without routes", () => {
  const flags = ['--allocate-node-cidrs'];
  expect(judged({}, { flags }).advice).toEqual([]);
  expect(judged({ hostNetwork: false }, { flags }).advice[0]).toContain('network-unavailable');
});

it.each([
  [{ secret: { secretName: 'tenant' } }, expect.stringContaining('hosted control plane')],
  [{ hostPath: { path: '/etc/kubernetes' } }, undefined],
])('tells from its kubeconfig whether it may run in another cluster: %#', (volume, reason) => {
  const container = {
    args: ['--cloud-provider=acme', '--kubeconfig=/k/config'],
    volumeMounts: [{ name: 'k', mountPath: '/k' }],
  };
  const { workload } = shipped([daemonSet(container, { volumes: [{ name: 'k', ...volume }] })]);
  expect(whyItMayRunElsewhere(workload)).toEqual(reason);
});
