import { check, fail, type DriverCall } from '../../harness/sdk/index.ts';
import { isADeviceThatKeepsItsBytes, leftBehind, refusesWritesWhenReadOnly } from '../storage/promises.ts';
import { ourDriver } from '../storage/storage.ts';
import { FILE, read, requireData, requireWritten, write } from './data.ts';
import { ATTACHMENT_WORKS, VOLUMES_WORK } from './prerequisites.ts';

export const dataSurvives = check(
  {
    id: 'attach/data-survives-a-new-workload',
    title: 'What one workload wrote, the next one reads, after a detach and a new attach',
    why: 'This is what a persistent volume is for.',
    fix: "Follow the diagnosis to the step that did not happen. If data was lost, see that the driver's mounts reach the node.",
    needs: ['csi'],
    dependsOn: ATTACHMENT_WORKS,
  },
  async ({ volumes, workloads }) => {
    const volume = await volumes.create();
    requireWritten(await workloads.run({ mounts: { data: volume }, steps: { write } }));
    await volumes.released(volume);

    const second = await workloads.run({ mounts: { data: volume }, steps: { read } });

    requireData(second.result('read'), 'for the next workload');
    return `Written, detached, attached again and read back on ${second.node}.`;
  },
);

export const dataLands = check(
  {
    id: 'attach/data-lands-in-the-volume',
    title: "What a workload writes is in the driver's storage",
    why: "If the driver's mount does not reach the node, the workload writes to an empty directory beside the volume, and nobody is told.",
    fix: "Mount the kubelet's directory into the driver with mountPropagation: Bidirectional, and keep it a shared mount on the node.",
    reference: 'https://github.com/rancher/rke/issues/765',
    needs: ['csi'],
    dependsOn: ATTACHMENT_WORKS,
  },
  async ({ volumes, workloads }) => {
    const volume = await volumes.create();
    requireWritten(await workloads.run({ mounts: { data: volume }, steps: { write } }));

    const content = await volumes.stored(volume, FILE);

    requireData(content === undefined ? { error: 'no such file' } : { content }, "in the driver's own storage");
    return "The file is in the driver's own storage.";
  },
);

const LIFE_CYCLE = [
  'CreateVolume',
  'ControllerPublishVolume',
  'NodeStageVolume',
  'NodePublishVolume',
  'NodeUnpublishVolume',
  'NodeUnstageVolume',
  'ControllerUnpublishVolume',
  'DeleteVolume',
];

/** A call may be repeated, also late: each is idempotent. What counts is when each was first made. */
function firstCalls(calls: DriverCall[]): string[] {
  return [...new Set(calls.map(({ method }) => method))];
}

export const callsInOrder = check(
  {
    id: 'attach/calls-come-in-order',
    title: 'The driver is asked to create, attach, stage and publish, and then to undo each in turn',
    why: 'A real disk cannot be mounted before it is attached, and loses data when it is detached while mounted.',
    fix: 'See that the driver is declared as one that attaches, and that nothing but the platform calls it.',
    needs: ['witness'],
    dependsOn: VOLUMES_WORK,
    onlyAPatchBreaks: 'The order is fixed in the kubelet, the attach/detach controller and Nomad.',
  },
  async ({ volumes, workloads }) => {
    const volume = await volumes.create({ driver: 'witness' });
    requireWritten(await workloads.run({ mounts: { data: volume }, steps: { write } }));
    await volumes.released(volume);
    await volumes.delete(volume);

    const calls = await volumes.calls(volume);

    const asked = firstCalls(calls).join(', ');
    const done = firstCalls(calls.filter(({ code }) => code === 'OK')).join(', ');
    const expected = LIFE_CYCLE.join(', ');
    if (asked !== expected || done !== expected) {
      fail({
        key: `calls-out-of-order: ${asked}`,
        summary: 'The driver was not called in the order that CSI lays down.',
        facts: {
          expected,
          seen: calls.map(({ method, code }) => (code === 'OK' ? method : `${method} (${code})`)).join(', '),
        },
      });
    }
    return `${asked}.`;
  },
);

export const nothingIsLeft = check(
  {
    id: 'attach/deleted-volume-leaves-nothing',
    title: 'A deleted volume leaves no attachment, mount or data',
    why: "Attachments that are left use up a node's slots, and storage that is left is paid for and can be read.",
    fix: "Look in the driver's log for the call that did not do its work.",
    needs: ['csi'],
    dependsOn: VOLUMES_WORK,
  },
  async ({ volumes, workloads }) => {
    const volume = await volumes.create();
    requireWritten(await workloads.run({ mounts: { data: volume }, steps: { write } }));
    await volumes.released(volume);
    await volumes.delete(volume);

    const remains = await volumes.remains(volume);

    if (remains.length > 0) fail({ ...leftBehind(remains), facts: { seen: remains.join(', ') } });
    return 'No attachment, mount or data is left.';
  },
);

export const readOnly = check(
  {
    id: 'attach/read-only-volume-refuses-writes',
    title: 'A volume that is mounted read-only can be read and not written',
    why: 'Readers are given read-only volumes so that they cannot damage the data.',
    fix: 'See that the container runtime honours read-only mounts.',
    needs: ['csi'],
    dependsOn: VOLUMES_WORK,
    onlyAPatchBreaks: 'The platform makes the mount read-only in the container, whatever the driver does.',
  },
  (fixtures) => refusesWritesWhenReadOnly(fixtures, ourDriver(fixtures, 'csi')),
);

export const rawBlock = check(
  {
    id: 'attach/block-volume-keeps-its-data',
    title: 'A raw block volume is a device, and keeps its bytes for the next workload',
    why: 'Databases and storage systems use raw devices, which take another path through the node than file systems.',
    fix: "Give the node losetup and loop devices, and mount /dev and the kubelet's plugins directory into the driver.",
    needs: ['csi'],
    dependsOn: VOLUMES_WORK,
  },
  (fixtures) => isADeviceThatKeepsItsBytes(fixtures, ourDriver(fixtures, 'csi')),
);
