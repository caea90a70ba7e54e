import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { resolveTarget } from '../../config/catalogue.ts';
import { flagMap, kindConfig, kindSettings } from './config.ts';
import { nodeSpecs } from '../infrastructure.ts';

const healthy = resolveTarget('kind');
const withArgs = (args) => ({ args: { ...healthy.args, ...args } });

function configOf(flavour, changes = {}, options = {}) {
  const nodes = nodeSpecs('run', 2).map((node) => ({ ...node, mounts: { '/ours': '/mine' } }));
  return kindConfig({ ...healthy, ...changes }, { image: { reference: 'node:1' }, flavour }, nodes, options);
}

const merge = (into, patch) =>
  patch?.constructor === Object
    ? { ...into, ...Object.fromEntries(Object.entries(patch).map(([key, value]) => [key, merge(into?.[key], value)])) }
    : patch;

/** What kind makes of one document for one node: the cluster's patches, the node's, and the node's JSON patches. */
function patched(config, kind, index = 0) {
  const node = config.nodes[index];
  const patches = [...config.kubeadmConfigPatches, ...node.kubeadmConfigPatches].map((text) => parse(text));
  const document = patches.filter((patch) => patch.kind === kind).reduce(merge, { skipPhases: ['preflight'] });
  for (const { patch } of node.kubeadmConfigPatchesJSON6902.filter((one) => one.kind === kind)) {
    for (const { path, value } of JSON.parse(patch)) {
      const keys = path.split('/').slice(1, -1);
      keys.reduce((inner, key) => inner[key], document).push(value);
    }
  }
  return document;
}

it.each(['disableDefaultCNI', 'skipPhases', 'cgroupDriver', 'cgroupRoot', 'oomScoreAdj'])(
  'sets %s on an assembled node and never on an official one',
  (setting) => {
    expect(JSON.stringify(configOf('assembled'))).toContain(setting);
    expect(JSON.stringify([configOf('official'), kindSettings(healthy, 'official')])).not.toContain(setting);
  },
);

it('gives the nodes short names', () => {
  const config = configOf('official');
  expect(patched(config, 'InitConfiguration').nodeRegistration.name).toBe('control-plane');
  expect(patched(config, 'JoinConfiguration', 2).nodeRegistration.name).toBe('worker-2');
});

it("passes a target's flags on, to every kubelet", () => {
  const config = configOf('assembled', {
    ...withArgs({ apiServer: ['--authorization-mode=RBAC'], kubelet: ['--root-dir=/k'] }),
  });

  expect(patched(config, 'ClusterConfiguration').apiServer.extraArgs['authorization-mode']).toBe('RBAC');
  expect(patched(config, 'InitConfiguration').nodeRegistration.kubeletExtraArgs).toEqual({ 'root-dir': '/k' });
  expect(patched(config, 'JoinConfiguration', 1).nodeRegistration.kubeletExtraArgs).toEqual({ 'root-dir': '/k' });
});

it("publishes on the loopback only, and keeps the rest of the user's networking and nodes", () => {
  const config = configOf('official', {
    kindConfig: {
      networking: { apiServerAddress: '0.0.0.0', apiServerPort: 6443, kubeProxyMode: 'nftables' },
      nodes: [
        { role: 'worker', labels: { tier: 'a' }, extraMounts: [{ hostPath: '/a', containerPath: '/b' }] },
        { extraPortMappings: [{ containerPort: 80, listenAddress: '0.0.0.0' }, { containerPort: 443 }] },
      ],
    },
  });

  expect(config.networking).toEqual({ apiServerAddress: '127.0.0.1', apiServerPort: -1, kubeProxyMode: 'nftables' });
  expect(config.nodes[0].extraPortMappings.map(({ listenAddress }) => listenAddress)).toEqual([
    '127.0.0.1',
    '127.0.0.1',
  ]);
  expect(config.nodes.map(({ labels }) => labels)).toEqual([undefined, { tier: 'a' }, undefined]);
  expect(config.nodes[1].extraMounts.map(({ containerPath }) => containerPath)).toEqual(['/b', '/ours']);
});

const theirAudit = `kind: ClusterConfiguration
apiServer:
  extraArgs: { audit-log-path: /var/log/kubernetes/their.log, v: "2" }
  extraVolumes: [{ name: policy, hostPath: /etc/policy.yaml, mountPath: /etc/policy.yaml }]`;

it.each([
  ['the cluster', { kubeadmConfigPatches: [theirAudit] }],
  ['a node', { nodes: [{ role: 'control-plane', kubeadmConfigPatches: [theirAudit] }] }],
])('keeps its audit log, and mounts each file once, under a patch of %s', (_, theirs) => {
  const config = configOf('official', {
    ...withArgs({ apiServer: ['--audit-log-format=legacy'] }),
    kindConfig: theirs,
    files: { '/etc/policy.yaml': '', '/etc/admission.yaml': '' },
  });

  const { apiServer, scheduler } = patched(config, 'ClusterConfiguration');
  expect(apiServer.extraArgs).toMatchObject({
    'audit-log-path': '/var/log/seatrial/audit.log',
    'audit-log-format': 'json',
    v: '2',
  });
  expect(apiServer.extraVolumes.map(({ mountPath }) => mountPath)).toEqual([
    '/etc/policy.yaml',
    '/etc/seatrial',
    '/var/log/seatrial',
    '/etc/admission.yaml',
  ]);
  expect(scheduler.extraVolumes).toHaveLength(2);
});

it("adds to the phases that the user's patch skips", () => {
  const theirs = { kubeadmConfigPatches: ['{ kind: InitConfiguration, skipPhases: [addon/kube-proxy] }'] };
  expect(patched(configOf('assembled', { kindConfig: theirs }), 'InitConfiguration').skipPhases).toEqual([
    'addon/kube-proxy',
    'preflight',
    'addon/coredns',
  ]);
});

it("does not lose kind's feature gates to a flag", () => {
  const changes = {
    ...withArgs({ apiServer: ['--feature-gates=B=false'], scheduler: ['--profiling=false'] }),
    kindConfig: { featureGates: { A: true } },
  };
  const { apiServer, controllerManager, scheduler } = patched(configOf('official', changes), 'ClusterConfiguration');
  expect(apiServer.extraArgs['feature-gates']).toBe('A=true,B=false');
  expect(Object.keys(controllerManager.extraArgs)).toEqual(['kube-api-qps', 'kube-api-burst']);
  expect(scheduler.extraArgs).toEqual({ profiling: 'false' });
});

it('neither makes nor reports a setting on which the target has its own word', () => {
  const changes = withArgs({
    kubelet: ['--node-status-update-frequency=10s'],
    controllerManager: ['--kube-api-qps=5'],
  });
  const all = [configOf('official', changes), kindSettings({ ...healthy, ...changes }, 'official')];
  expect(JSON.stringify(all)).not.toMatch(/nodeStatusUpdateFrequency|kube-api-burst|requests a second/);
  expect(kindSettings(healthy, 'official').join()).toContain('nodeStatusUpdateFrequency');
});

it('splits a flag at its first equals sign', () => {
  expect(flagMap(['--gates=A=true,B=false', '--empty=', '--on'])).toEqual({
    gates: 'A=true,B=false',
    empty: '',
    on: 'true',
  });
  expect(() => flagMap(['--v 2'])).toThrow('--name=value');
});

it("allows cgroup v1 where that is asked for, unless the user's patch refuses it", () => {
  const failsOnV1 = (changes, options) =>
    patched(configOf('official', changes, options), 'KubeletConfiguration').failCgroupV1;
  const refusing = { kindConfig: { kubeadmConfigPatches: ['kind: KubeletConfiguration\nfailCgroupV1: true'] } };
  const allowed = { allowsCgroupV1: true };
  expect([failsOnV1({}, {}), failsOnV1({}, allowed), failsOnV1(refusing, allowed)]).toEqual([undefined, false, true]);
});
