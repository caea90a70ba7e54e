import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { resolveTarget } from '../../config/catalogue.ts';
import { k3sCommand } from './config.ts';
import { pauseImageIn } from './image.ts';
import { mirrorConfig, proxyVariables } from './registries.ts';
import { nodeSpecs } from '../infrastructure.ts';

const servers = { endpoint: 'first', controlPlane: nodeSpecs('run', 0)[0] };

it("gives each component's flags to the nodes that run it", () => {
  const args = {
    apiServer: ['--a=1'],
    controllerManager: ['--c=1'],
    scheduler: ['--s=1'],
    kubelet: ['--k=1'],
    server: ['--s'],
    agent: ['--g'],
  };
  const [server, agent] = nodeSpecs('run', 1).map((node) =>
    k3sCommand({ ...resolveTarget('k3s'), args }, node, servers),
  );

  expect(server).toEqual(
    expect.arrayContaining([
      'server',
      '--kube-apiserver-arg=a=1',
      '--kube-controller-manager-arg=c=1',
      '--kube-scheduler-arg=s=1',
      '--kubelet-arg=k=1',
      '--s',
    ]),
  );
  expect(server).not.toContain('--g');
  expect(agent).toEqual([
    'agent',
    '--server=https://first:6443',
    '--kubelet-arg=node-status-update-frequency=1s',
    '--kubelet-arg=kube-api-qps=50',
    '--kubelet-arg=kube-api-burst=100',
    '--kubelet-arg=image-gc-high-threshold=100',
    '--kubelet-arg=eviction-hard=nodefs.available<0%,nodefs.inodesFree<0%,imagefs.available<0%',
    '--kubelet-arg=k=1',
    '--g',
  ]);
});

it('has three servers share an etcd, which the first begins', () => {
  const target = { ...resolveTarget('k3s'), controlPlanes: 3 };
  const nodes = nodeSpecs('run', 1, 3);
  const commands = nodes.map((node) => k3sCommand(target, node, { endpoint: 'run-api', controlPlane: nodes[0] }));

  expect(commands.map((words) => words.filter((word) => /^--(cluster-init|server=)/.test(word)).join())).toEqual([
    '--cluster-init',
    '--server=https://run-control-plane:6443',
    '--server=https://run-control-plane:6443',
    '--server=https://run-api:6443',
  ]);
});

it('turns add-ons off only on nodes that have no registry', () => {
  const [server, agent] = nodeSpecs('run', 1).map((node) =>
    k3sCommand(resolveTarget('k3s'), node, servers, { reference: 'pause:1', origin: 'assembled' }),
  );

  expect(server).toEqual(expect.arrayContaining(['--disable=local-storage', '--pause-image=pause:1']));
  expect(agent).toContain('--pause-image=pause:1');
  expect(agent.join()).not.toContain('--disable');
  expect(
    k3sCommand(resolveTarget('k3s'), nodeSpecs('run', 0)[0], servers, {
      reference: 'pause:1',
      origin: 'official',
    }).join(),
  ).not.toMatch(/disable|pause|oom/);
});

it.each([
  ['mirror.test:5000', { endpoint: ['https://mirror.test:5000'] }],
  ['mirror.test/team/hub', { endpoint: ['https://mirror.test'], rewrite: { '^(.*)$': 'team/hub/$1' } }],
])('makes %s the mirror of Docker Hub', (registry, mirror) => {
  expect(parse(mirrorConfig(registry))).toEqual({ mirrors: { 'docker.io': mirror } });
});

it("takes the engine's mirrors where the target names no registry", () => {
  expect(parse(mirrorConfig(undefined, ['https://mirror.test/'])).mirrors['docker.io'].endpoint).toEqual([
    'https://mirror.test/',
  ]);
  expect(mirrorConfig(undefined, [])).toBeUndefined();
});

it("passes the machine's proxy on, but not for the cluster's own network", () => {
  expect(
    proxyVariables({ https_proxy: 'http://proxy.test:3128', NO_PROXY: '.corp' }, ['172.18.0.0/16', 'server']),
  ).toEqual({
    HTTPS_PROXY: 'http://proxy.test:3128',
    NO_PROXY: '172.18.0.0/16,server,.corp',
  });
  expect(proxyVariables({ NO_PROXY: '.corp' }, ['server'])).toEqual({});
});

it('reads the pause image from the help', () => {
  const help =
    '   --snapshotter value  (default: "overlayfs")\n   --pause-image value  (agent/runtime) For sandboxes (default: "rancher/mirrored-pause:3.6")';
  expect(pauseImageIn(help)).toBe('rancher/mirrored-pause:3.6');
});
