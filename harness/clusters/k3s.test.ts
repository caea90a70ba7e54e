import { expect, it } from 'vitest';
import { resolveTarget } from '../config/catalogue.ts';
import { k3sCommand } from './k3s.ts';
import { siteNodes } from './site.ts';

it("gives each component's flags to the nodes that run it", () => {
  const args = {
    apiServer: ['--a=1'],
    controllerManager: ['--c=1'],
    kubelet: ['--k=1'],
    server: ['--s'],
    agent: ['--g'],
  };
  const [server, agent] = siteNodes('run', 1).map((node) =>
    k3sCommand({ ...resolveTarget('k3s'), args }, node, 'first'),
  );

  expect(server).toEqual(
    expect.arrayContaining([
      'server',
      '--kube-apiserver-arg=a=1',
      '--kube-controller-manager-arg=c=1',
      '--kubelet-arg=k=1',
      '--s',
    ]),
  );
  expect(server).not.toContain('--g');
  expect(agent).toEqual([
    'agent',
    '--server=https://first:6443',
    '--kubelet-arg=node-status-update-frequency=1s',
    '--kubelet-arg=k=1',
    '--g',
  ]);
});
