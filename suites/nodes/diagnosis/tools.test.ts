import { describe, expect, test } from 'vitest';
import { judgeTools } from './missing-tools.ts';
import { neededTools } from './needed-tools.ts';
import { sampleNode } from './samples.ts';

const nodes = [
  sampleNode('server', { taints: ['node-role.kubernetes.io/control-plane'] }),
  sampleNode('a', { labels: { zone: 'a' } }),
  sampleNode('b', { taints: ['node.cloudprovider.kubernetes.io/uninitialized'] }),
];
const needs = (storage) => neededTools({ nodes, volumes: [], classes: [], csiNodes: [], pods: [], ...storage });
const brief = (storage) => needs(storage).map(({ node, name, onlyIf }) => `${node} ${name}${onlyIf ? '?' : ''}`);
const volume = (spec, more) => ({ volumes: [{ metadata: { name: 'data' }, spec, ...more }] });
const ofClass = (provisioner, more) => ({ classes: [{ metadata: { name: 'fast' }, provisioner, ...more }] });
const pod = (spec, labels) => ({
  pods: [{ metadata: { namespace: 'apps', name: 'web', labels }, spec: { nodeName: 'server', ...spec } }],
});
const onA = (name) => ({ csiNodes: [{ metadata: { name: 'a' }, spec: { drivers: [{ name }] } }] });
const driver = (name, parameters) => ({ ...onA(name), ...ofClass(name, { parameters }) });
const nfs = { server: 'files', path: '/' };
const nodeAffinity = {
  required: { nodeSelectorTerms: [{ matchExpressions: [{ key: 'zone', operator: 'In', values: ['a'] }] }] },
};
const LONGHORN = 'driver.longhorn.io';
const TRIDENT = 'csi.trident.netapp.io';

test.each([
  ['an NFS volume, on the nodes that take pods', volume({ nfs }), ['a mount.nfs', 'b mount.nfs']],
  ['one with a node affinity', volume({ nfs, nodeAffinity }), ['a mount.nfs']],
  [
    'one that a pod uses on a tainted node',
    {
      ...volume({ nfs, nodeAffinity, claimRef: { namespace: 'apps', name: 'c' } }),
      ...pod({ volumes: [{ persistentVolumeClaim: { claimName: 'c' } }] }),
    },
    ['server mount.nfs', 'a mount.nfs'],
  ],
  ['one that gives the kernel its address', volume({ nfs, mountOptions: ['addr=10.0.0.9'] }), []],
  ['one that is released', volume({ nfs }, { status: { phase: 'Released' } }), []],
  ["seatrial's own", volume({ nfs }, { metadata: { labels: { 'seatrial.test/run': 'run' } } }), []],
  ['an iSCSI disk', volume({ iscsi: { fsType: 'xfs' }, nodeAffinity }), ['a iscsiadm', 'a blkid', 'a mkfs.xfs?']],
  ['a raw one', volume({ iscsi: {}, volumeMode: 'Block', nodeAffinity }), ['a iscsiadm']],
  ['a CIFS share', volume({ flexVolume: { driver: 'fstab/cifs' }, nodeAffinity }), ['a mount.cifs']],
  ["a pod's own NFS volume", pod({ volumes: [{ nfs }] }), ['server mount.nfs']],
  [
    'a class of NFS volumes in one zone',
    ofClass('cluster.local/x-nfs-subdir-external-provisioner', {
      allowedTopologies: [{ matchLabelExpressions: [{ key: 'zone', values: ['a'] }] }],
    }),
    ['a mount.nfs'],
  ],
  ['a driver that brings its own tools', driver('nfs.csi.k8s.io'), []],
  ['one that formats in its image', driver('ebs.csi.aws.com', { 'csi.storage.k8s.io/fstype': 'xfs' }), []],
  ['a class whose driver is gone', ofClass('jiva.csi.openebs.io'), []],
  ['Jiva, where it is registered', driver('jiva.csi.openebs.io'), ['a iscsiadm']],
  ['democratic-csi', driver('org.democratic-csi.iscsi'), ['a iscsiadm']],
  ['Trident', driver(TRIDENT, { backendType: 'solidfire-san', fsType: 'xfs' }), ['a iscsiadm', 'a mkfs.xfs']],
  ['Trident, perhaps over NVMe', driver(TRIDENT, { backendType: 'ontap-san' }), ['a iscsiadm?']],
  ["Longhorn's manager, before there is a driver", pod({}, { app: 'longhorn-manager' }), ['server iscsiadm']],
  [
    "Longhorn's shared volume",
    { ...onA(LONGHORN), ...volume({ csi: { driver: LONGHORN }, accessModes: ['ReadWriteMany'] }) },
    ['a mount.nfs'],
  ],
])('what is needed for %s', (_, storage, wanted) => expect(brief(storage)).toEqual(wanted));

describe('the verdict', () => {
  const view = (found, more) => ({ folders: ['/sbin'], found, ...more });
  const judge = (storage, views) =>
    judgeTools(needs(storage), new Map(nodes.map(({ metadata }) => [metadata.name, views])));
  const iscsiadm = { iscsiadm: '/usr/local/sbin/iscsiadm' };

  test('a missing helper is one finding for all nodes', () => {
    expect(judge(volume({ nfs }), { kubelet: view({}) }).findings).toMatchObject([
      { key: 'node-tool: the kubelet lacks mount.nfs', facts: { for: 'the PersistentVolume data', also: 'b' } },
    ]);
  });

  test("a kubelet in a container has no use for the host's program", () => {
    const { findings } = judge(volume({ iscsi: {}, volumeMode: 'Block' }), { init: view(iscsiadm), kubelet: view({}) });
    expect(findings).toMatchObject([
      { facts: { seen: expect.stringContaining('init') }, fix: expect.stringContaining('own image') },
    ]);
  });

  test("a driver finds iscsiadm beside iscsid, and not in the kubelet's container", () => {
    const jiva = driver('jiva.csi.openebs.io');
    expect(judge(jiva, { init: view({}), iscsid: view(iscsiadm) })).toEqual({
      findings: [],
      found: ['iscsiadm on a'],
      doubts: [],
    });
    expect(judge(jiva, { init: view({}), kubelet: view(iscsiadm) }).findings).toMatchObject([
      { key: 'node-tool: the host lacks iscsiadm' },
    ]);
  });

  test.each([
    ['no kubelet was found', { init: view({}) }],
    ['experimental-mounter-path', { kubelet: view({}, { hasMounter: true }) }],
    ['BusyBox', { kubelet: view({ mount: '/bin/busybox' }) }],
  ])('absence shows nothing with: %s', (why, views) => {
    const doubts = [expect.stringContaining(why.replace('no kubelet', 'kubelet'))];
    expect(judge(volume({ nfs, nodeAffinity }), views)).toEqual({ findings: [], found: [], doubts });
  });
});
