import { expect, it } from 'vitest';
import { testFolder } from '../../../scripts/test-folder.ts';
import { releaseForTheRest, stampedVersion } from './binaries.ts';
import { kindNodeTag } from './image.ts';
import { ownPrograms } from '../own-programs.ts';
import { requireUsableBinaries } from '../usable-binaries.ts';
import { kubernetesPrograms } from './releases.ts';

const { write } = testFolder();

function elf(machine, body = '') {
  const header = Buffer.alloc(20);
  header.write('\x7fELF', 'latin1');
  header.writeUInt16LE(machine, 18);
  return Buffer.concat([header, Buffer.from(body)]);
}

function programsIn(files, path = '.') {
  return ownPrograms(testFolder(files).at(path), kubernetesPrograms, 'amd64');
}

it.each(['.', 'kubernetes/server/bin', 'server/bin', '_output/local/bin/linux/amd64', 'dockerized/bin/linux/amd64'])(
  'finds programs in %s',
  async (folder) => {
    const files = { [`${folder}/kubelet`]: elf(62), [`${folder}/kube-apiserver`]: elf(62), 'bin/kubelet': elf(183) };
    expect((await programsIn(files)).map(({ name }) => name)).toEqual(['kube-apiserver', 'kubelet']);
  },
);

it.each([
  [{ kubelet: elf(183) }, '.', 'is built for arm64, and the engine runs amd64'],
  [{ kubelet: '#!/bin/sh\necho not a program at all' }, 'kubelet', 'is not a Linux program'],
  [{ kubelet: '' }, '.', 'is not a Linux program'],
  [{ 'kubernetes.tar.gz': '' }, 'kubernetes.tar.gz', 'unpack it'],
  [{ etcd: elf(62) }, '.', 'holds no kube-apiserver'],
])('refuses what cannot run (%#)', async (files, path, message) => {
  await expect(programsIn(files, path)).rejects.toThrow(message);
});

it('refuses early only what fits neither architecture', async () => {
  const check = (machine) =>
    requireUsableBinaries({
      distribution: 'kind',
      upgradeFrom: { binaries: write(`kubelet-${machine}`, elf(machine)) },
    });
  await expect(Promise.all([check(62), check(183)])).resolves.toHaveLength(2);
  await expect(check(21)).rejects.toThrow('is built for ppc64le');
});

it("refuses the other architecture once the engine's is known", async () => {
  const binaries = write('kubelet-arm', elf(183));
  await expect(requireUsableBinaries({ distribution: 'kind', binaries }, 'amd64')).rejects.toThrow('built for arm64');
});

it("keys an image by its programs' content, under a tag that engines take", async () => {
  const tagOf = async (body) =>
    kindNodeTag('1.35.0-alpha.1.23+abc', 'amd64', { programs: await programsIn({ kubelet: elf(62, body) }) });
  expect(await tagOf('a')).toMatch(/^1\.35\.0-alpha\.1\.23_abc-\w+$/);
  expect(await tagOf('a')).toBe(await tagOf('a'));
  expect(await tagOf('a')).not.toBe(await tagOf('b'));
});

it.each([
  ['Kubernetes v1.35.0-alpha.1.23+abc-dirty\n', '1.35.0-alpha.1.23+abc-dirty'],
  ['Client Version: v1.33.4\nKustomize Version: v5.6.0', '1.33.4'],
  ['Kubernetes v0.0.0-master+$Format:%H$', undefined],
  ['Client Version: v0.0.0-master\nKustomize Version: v5.6.0', undefined],
])('reads the version in %j', (said, version) => {
  expect(stampedVersion(said)).toBe(version);
});

it('takes the programs that a build lacks from the stated version, or else from its own minor', () => {
  const unstated = { version: 'unknown', written: 'kind', binaries: '/out' };
  expect(releaseForTheRest({ version: '1.33.7', written: 'kind@1.33' }, '1.34.0', ['kubeadm'])).toBe('1.33.4');
  expect(releaseForTheRest(unstated, '1.32.1-rc.0', ['kubeadm'])).toBe('1.32.3');
  expect(() => releaseForTheRest(unstated, '1.99.0-alpha.1', ['kubeadm'])).toThrow('/out has no kubeadm');
});
