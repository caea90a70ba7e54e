import { expect, it } from 'vitest';
import { versionConflict } from './image-contents.ts';
import { unreadyControlPlane, upgradeCommand, upgradeSettings } from './upgrade.ts';

it.each([
  [{ start: '1.34.3' }, undefined],
  [{ start: '1.34.3', upgrade: '1.35.0-alpha.1.23+abc', kubelets: '1.32.3' }, undefined],
  [{ start: '1.34.1', upgrade: '1.34.3' }, undefined],
  [{ start: '1.34.3', upgrade: '1.34.3' }, 'nothing to upgrade'],
  [{ start: '1.32.3', upgrade: '1.34.3' }, 'not from 1.32.3 to 1.34.3'],
  [{ start: '1.34.3', upgrade: '1.33.4' }, 'not from 1.34.3 to 1.33.4'],
  [{ start: '1.34.3', kubelets: '1.30.3' }, '1.30.3 is not, at 1.34.3'],
  [{ start: '1.33.4', upgrade: '1.34.3', kubelets: '1.30.3' }, '1.30.3 is not, at 1.34.3'],
  [{ start: '1.33.4', upgrade: '1.34.3', kubelets: '1.34.3' }, '1.34.3 is not, at 1.33.4'],
])('judges %j', (versions, why) => {
  expect(versionConflict(versions)).toEqual(why && expect.stringContaining(why));
});

const releases = (from, to, version = '1.34.3') => ({ from: { flavour: from }, to: { flavour: to, version } });

it.each([
  ['official', 'official', true],
  ['official', 'assembled', false],
  ['assembled', 'official', false],
])('from an %s node to an %s one, upgrades etcd: %s', (from, to, etcd) => {
  expect(upgradeCommand(releases(from, to), 'control-plane')).toContain(`--etcd-upgrade=${etcd}`);
  expect(upgradeSettings(releases(from, to)).join().includes('etcd')).toBe(!etcd);
});

it('names no phase to a kubeadm whose `upgrade apply` has none', () => {
  expect(upgradeCommand(releases('official', 'official', '1.31.4'), 'control-plane').join()).not.toContain('phases');
});

const pod = (name, source, ready) => ({
  metadata: { name, annotations: { 'kubernetes.io/config.source': source } },
  status: ready ? { conditions: [{ type: 'Ready', status: ready }] } : {},
});

it.each([
  [null, 'the kubelet has not read their manifests'],
  [[pod('kube-apiserver-a', 'api', 'True')], 'the kubelet has not read their manifests'],
  [[pod('etcd-a', 'file'), pod('kube-apiserver-a', 'file', 'False')], 'not ready: etcd-a, kube-apiserver-a'],
  [[pod('kube-apiserver-a', 'file', 'True'), pod('add-on-a', 'file', 'False')], undefined],
])("waits for the control plane's static pods, and no others (%#)", (items, seen) => {
  expect(unreadyControlPlane(JSON.stringify({ items }))).toBe(seen);
});
