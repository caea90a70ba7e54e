import { afterEach, expect, test, vi } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { chooseTargets } from '../config/choice.ts';
import { whyEngineCannotRun } from './registry.ts';
import { newestWithSource } from './release-choice.ts';

afterEach(() => vi.unstubAllEnvs());

const having = (...parts) => ({
  architecture: 'amd64',
  lackOf: async (name) => (parts.some((part) => name.includes(part)) ? undefined : `no ${name}`),
});
const targetOf = (written, flags = {}) => chooseTargets([written], flags).targets[0];

test.each([
  ['k3s', {}, [':v1.37.', ':v1.35.'], 'k3s-1.37'],
  ['k3s', {}, [':v1.35.', ':v1.33.'], 'k3s-1.35'],
  ['k3s', {}, [], 'k3s-1.37'],
  ['k3s@1.37', {}, [':v1.35.'], 'k3s-1.37'],
  ['k3s', { upgradeFrom: '1.33' }, [':v1.'], 'k3s-1.33-to-1.34'],
  ['k3s', { kubeletVersion: '1.31' }, [':v1.'], 'k3s-1.34-kubelet-1.31'],
])('%s with %j, where there are %j, is %s', async (written, flags, images, name) => {
  const { target } = await newestWithSource(having(...images), targetOf(written, flags));
  expect(target).toMatchObject({ name, version: expect.stringMatching(/^1\.3\d\.\d+\+k3s/) });
  expect(name).toContain(target.version.slice(0, 4));
});

test('a target of the configuration keeps its name, and the reason is what the newest lacks', async () => {
  const config = testFolder().write('seatrial.yaml', 'targets: [{ name: mine, distribution: k3s }]');
  expect(await newestWithSource(having(':v1.36.'), targetOf('mine', { config }))).toMatchObject({
    target: { name: 'mine', written: 'k3s@1.36' },
    why: expect.stringContaining('no rancher/k3s:v1.37.'),
  });
});

test('a minor that the catalogue lacks is a mistake where no registry may be asked', async () => {
  const { seatrial } = testFolder();
  const { exitCode, stderr } = await seatrial(['run', 'kind@1.20'], { env: { SEATRIAL_OFFLINE: '1' } });
  expect(stderr).toMatch(/Unknown version 1\.20: it is not in the catalogue, .* kind has 1\.29, 1\.30/);
  expect(exitCode).toBe(2);
});

test.each([
  [false, '1', 'nomad', undefined],
  [true, '2', 'kind', undefined],
  [true, '2', 'nomad', 'the engine is rootless, and nomad needs one that runs as root'],
  [true, '1', 'kind', 'the engine is rootless, which needs cgroup v2, and this machine has v1'],
])('rootless: %s, cgroup v%s, %s', (rootless, cgroupVersion, distribution, why) => {
  expect(whyEngineCannotRun({ rootless, cgroupVersion }, { distribution })).toBe(why);
});
