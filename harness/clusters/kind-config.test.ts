import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { resolveTarget } from '../config/catalogue.ts';
import type { Target } from '../config/target.ts';
import type { Image } from '../images/image.ts';
import { flagMap, kindConfig, kindSettings } from './kind-config.ts';
import { siteNodes } from './site.ts';

interface Config {
  networking: object;
  kubeadmConfigPatches: string[];
  nodes: { kubeadmConfigPatches: string[] }[];
}

const healthy = resolveTarget('kind');
const configOf = (origin: Image['origin'], target: Target = healthy) => {
  const nodes = siteNodes('run', 2).map((node) => ({ ...node, mounts: {} }));
  return kindConfig(target, { reference: 'node:1', id: '', origin }, nodes) as unknown as Config;
};
const patchesOf = ({ kubeadmConfigPatches }: Config['nodes'][number]) =>
  kubeadmConfigPatches.map((each) => parse(each));

it.each(['disableDefaultCNI', 'skipPhases', 'cgroupDriver', 'cgroupRoot', 'oomScoreAdj'])(
  'sets %s on an assembled node and never on an official one',
  (setting) => {
    expect(JSON.stringify(configOf('assembled'))).toContain(setting);
    expect(JSON.stringify([configOf('official'), kindSettings('official')])).not.toContain(setting);
  },
);

it('publishes the API on the loopback only', () => {
  expect(configOf('official').networking).toMatchObject({ apiServerAddress: '127.0.0.1' });
});

it('gives the nodes short names', () => {
  expect(configOf('official').nodes.flatMap(patchesOf)).toEqual([
    { kind: 'InitConfiguration', nodeRegistration: { name: 'control-plane' } },
    { kind: 'JoinConfiguration', nodeRegistration: { name: 'worker-1' } },
    { kind: 'JoinConfiguration', nodeRegistration: { name: 'worker-2' } },
  ]);
});

it("passes a target's flags on, to every kubelet, and applies its patches last", () => {
  const own = { kind: 'KubeletConfiguration', nodeStatusUpdateFrequency: '5s' };
  const args = { ...healthy.args, apiServer: ['--authorization-mode=RBAC'], kubelet: ['--root-dir=/k'] };
  const patches = patchesOf(configOf('assembled', { ...healthy, args, kubeadmPatches: [own] }));

  expect(patches[0].apiServer.extraArgs).toMatchObject({
    'authorization-mode': 'RBAC',
    'audit-log-path': expect.any(String),
  });
  for (const kind of ['InitConfiguration', 'JoinConfiguration']) {
    expect(patches).toContainEqual({ kind, nodeRegistration: { kubeletExtraArgs: { 'root-dir': '/k' } } });
  }
  expect(patches.at(-1)).toEqual(own);
});

it('splits a flag at its first equals sign', () => {
  expect(flagMap(['--gates=A=true,B=false', '--empty=', '--on'])).toEqual({
    gates: 'A=true,B=false',
    empty: '',
    on: 'true',
  });
  expect(() => flagMap(['--v 2'])).toThrow('--name=value');
});
