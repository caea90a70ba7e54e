import { check, type Finding, type Volume } from '../../harness/sdk/index.ts';
import { followsItsWorkload, isSharedAcrossNodes, refusesASecondWriter, takeTurns } from '../storage/promises.ts';
import { ourDriver } from '../storage/storage.ts';
import { VOLUMES_WORK } from './prerequisites.ts';
import { inTurnOnFirstNode } from './volume-count.ts';

export const moves = check(
  {
    id: 'attach/volume-moves-to-another-node',
    title: 'A volume follows its workload to another node, with its data',
    why: 'Every drain and every rescheduling moves volumes.',
    fix: 'See that the driver runs on both nodes, and that the first node lets go of the volume.',
    needs: ['witness', 'second-node'],
    dependsOn: VOLUMES_WORK,
  },
  (fixtures) => followsItsWorkload(fixtures, ourDriver(fixtures, 'witness')),
);

export const secondNode = check(
  {
    id: 'attach/single-node-volume-is-refused-a-second-node',
    title: 'A single-node volume that is in use is refused to another node',
    why: 'Two nodes that mount one disk corrupt its file system.',
    fix: "See that nothing changes the volume's access mode, and that one attach/detach controller runs.",
    needs: ['witness', 'second-node'],
    dependsOn: VOLUMES_WORK,
    onlyAPatchBreaks: 'The attach/detach controller and Nomad have no setting that allows it.',
  },
  async ({ volumes, workloads, nodes }) => {
    const volume = await volumes.create({ driver: 'witness', access: 'ReadWriteOnce' });

    return takeTurns(
      { workloads },
      { mounts: { data: volume } },
      { mounts: { data: volume }, node: nodes.second },
      {
        key: 'second-node-admitted',
        summary: `A single-node volume was mounted on ${nodes.first} and ${nodes.second} at once.`,
      },
    );
  },
);

export const secondWriter = check(
  {
    id: 'attach/single-writer-volume-is-refused-a-second-writer',
    title: 'A single-writer volume that is in use is refused to another workload on the same node',
    why: 'A database relies on being the only process that has its files.',
    fix: "Keep the scheduler's VolumeRestrictions plugin on.",
    needs: ['csi'],
    dependsOn: VOLUMES_WORK,
    onlyAPatchBreaks: 'The kubelet refuses it even when the scheduler does not, and Nomad has no setting for it.',
  },
  (fixtures) => refusesASecondWriter(fixtures, ourDriver(fixtures, 'csi')),
);

const NOMAD_MISCOUNTS =
  'See that the plugin reports its limit. Nomad also miscounts the volumes of a client whose allocations name a CSI ' +
  'volume through per_alloc, or one that was deleted.';

export const nodeLimit = check(
  {
    id: 'attach/node-volume-limit-is-kept',
    title: 'A node gets no more volumes than its driver says it can take',
    why: 'A workload that is placed on a full node waits there for an attachment that cannot succeed.',
    fix: "See that the driver reports its limit, and keep the scheduler's NodeVolumeLimits plugin on.",
    needs: ['witness-limited'],
    dependsOn: VOLUMES_WORK,
  },
  async ({ cluster, volumes, workloads, nodes }) => {
    const create = (): Promise<Volume> => volumes.create({ driver: 'witness-limited' });
    const [one, another] = await Promise.all([create(), create()]);

    const exceeded: Finding = {
      key: 'volume-limit-exceeded',
      summary: `The node ${nodes.first} was given more volumes than its limit.`,
      facts: { expected: 'one volume at a time', seen: 'two' },
      ...(cluster.platform === 'nomad' && { fix: NOMAD_MISCOUNTS }),
    };
    return inTurnOnFirstNode(() =>
      takeTurns({ workloads }, { mounts: { data: one } }, { mounts: { data: another } }, exceeded),
    );
  },
);

export const multiWriter = check(
  {
    id: 'attach/multi-writer-volume-is-shared-across-nodes',
    title: "Workloads on two nodes hold a multi-writer volume at once, and see each other's files",
    why: 'Replicas that share files need it on all of their nodes at the same time.',
    fix: 'See that the driver runs on both nodes and reaches the same storage from each.',
    needs: ['witness', 'second-node'],
    dependsOn: VOLUMES_WORK,
  },
  (fixtures) => isSharedAcrossNodes(fixtures, ourDriver(fixtures, 'witness')),
);
