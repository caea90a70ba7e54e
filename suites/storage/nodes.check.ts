import { check, Failure, unsupported, type Fixtures } from '../../harness/sdk/index.ts';
import { requireWritten, write } from '../attach/data.ts';
import { onEachStorage, type OfferedStorage } from './each-storage.ts';
import { CLUSTER_WORKS } from './prerequisites.ts';
import { followsItsWorkload } from './promises.ts';

/** Has a workload on the node write to a new volume. False if that is not promised, as when the volume was made elsewhere. */
async function servesNode(
  { volumes, workloads, advise }: Fixtures,
  storage: OfferedStorage,
  node: string,
): Promise<boolean> {
  const { volume, use } = await storage.create();
  if (!storage.offer.lateBinding && !(await volumes.usableOn(volume)).includes(node)) return false;
  try {
    requireWritten(await workloads.run({ ...use, node, steps: { write } }));
    return true;
  } catch (error) {
    // A provisioner that is no CSI driver does not declare its nodes, and has already served this class on another.
    const isUndeclared = !storage.isCsi && storage.offer.lateBinding && node !== use.node;
    if (!(error instanceof Failure && isUndeclared)) throw error;
    advise(`${storage.offer.name} does not serve ${node}: ${error.findings[0]?.summary}`);
    return false;
  }
}

export const servesEveryNode = check(
  {
    id: 'storage/every-node-is-served',
    title: 'A workload can write to a new volume on every node that its class or plugin should serve',
    why: 'A node that lacks a kernel module, a tool or a route fails only the workloads that happen to land there.',
    fix: "Compare the node with one that works, and read the log of the driver's plugin on it.",
    needs: ['storage', 'topology'],
    volumes: 'one for each node',
    dependsOn: CLUSTER_WORKS,
  },
  onEachStorage(
    async (fixtures, storage) => {
      const { name, nodes } = storage.offer;
      const served: string[] = [];
      const all = fixtures.cluster.nodes;
      // Only a CSI driver says which nodes it serves. Another provisioner is tried on the workers.
      const wanted = all.filter(
        (node) => nodes.includes(node.name) && (storage.isCsi || node.role === 'worker' || all.length === 1),
      );

      for (const node of wanted) if (await servesNode(fixtures, storage, node.name)) served.push(node.name);

      const others = all.map((node) => node.name).filter((node) => !served.includes(node));
      if (served.length === 0)
        unsupported('its volumes were made where none of the nodes that were tried can use them.');
      if (others.length > 0 && !storage.isOurs) {
        fixtures.advise(`${name} made no volume on ${others.join(', ')}, and does not declare that it would.`);
      }
      return `written on ${served.join(', ')}.`;
    },
    ['witness-storage', 'witness-topology'],
  ),
);

export const bindsLate = check(
  {
    id: 'storage/late-binding-follows-the-pod',
    title: "A class that waits for the first consumer makes each volume where its pod's node can use it",
    why: 'A volume in another zone or on another node keeps its pod Pending for ever.',
    fix: 'Have the provisioner wait for the node that the scheduler selects, and pass its topology to the driver.',
    needs: ['kubernetes', 'storage', 'topology'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
  },
  onEachStorage(
    async (fixtures, storage) => {
      const { lateBinding, nodes } = storage.offer;
      if (!lateBinding) unsupported('it binds at once (volumeBindingMode: Immediate).');
      const { use } = await storage.create();
      // The last, since a driver that ignores the request tends to take the first.
      const node = (storage.isCsi ? nodes.at(-1) : undefined) ?? use.node;

      const report = await fixtures.workloads.run({ ...use, node, steps: { write } });

      requireWritten(report);
      return `a pod on ${report.node} got a volume that it can use there.`;
    },
    ['witness-topology'],
  ),
);

export const moves = check(
  {
    id: 'storage/volume-moves-to-another-node',
    title: 'A volume of each class or plugin follows its workload to another node of its topology, with its data',
    why: 'Every drain and every rescheduling moves volumes.',
    fix: 'See that the driver reaches the same storage from both nodes. If it cannot, have it report a topology for each volume.',
    needs: ['storage', 'second-node'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
  },
  onEachStorage(followsItsWorkload),
);
