import { check, type Fixtures } from '../../../harness/sdk/index.ts';
import { written } from '../../storage/promises.ts';
import { ourDriver } from '../../storage/storage.ts';
import { prepareClaimCollection } from './claim-collection.ts';
import { holdVolume, type HeldVolume } from './held-volume.ts';
import { noteIdentity, type SameIdentity } from './identity.ts';
import { NODE_WORKS, VOLUMES_MOVE } from './prerequisites.ts';
import { rebootedNode } from './reboot.check.ts';
import { certificatesAreRenewed, signingKeyIsRotated } from './rotation.check.ts';
import { join } from './reboot-and-join.ts';

const JOINING_WORKS = [
  'node-auth/bootstrap-token-joins-a-node',
  'node-auth/kubelet-has-its-own-identity',
  'node-auth/requests-are-authorized',
];

const namesOf = ({ cluster }: Fixtures): string[] => cluster.nodes.map(({ name }) => name);

export const newNode = check(
  {
    id: 'nodes/new-node-joins',
    title: 'A new machine joins the running cluster, and runs a workload',
    why: "The first nodes joined before the distribution's add-ons and policies were there. Only a later one meets them.",
    fix: "See the agent's log of the new node, and which of its requests were refused.",
    reference: 'https://github.com/kubernetes-sigs/kubespray/issues/9890',
    needs: ['probe'],
    dependsOn: JOINING_WORKS,
    disruptive: true,
  },
  async (fixtures) => {
    const { nodes, workloads } = fixtures;

    const node = await join(fixtures, namesOf(fixtures), () => nodes.add());

    const report = await workloads.run({ mounts: {}, steps: {}, node });
    return `${node} joined and became ready, and a workload ran on ${report.node}.`;
  },
);

/** The first worker is deleted and wiped under a mounted volume, and joins again. */
async function wipedUnderAVolume(fixtures: Fixtures): Promise<{ held: HeldVolume; sameIdentity: SameIdentity }> {
  const { nodes, attach } = fixtures;
  nodes.requireHook('rejoinNode');
  attach(`agent-${nodes.first}.log`, () => nodes.agentLog(nodes.first));
  const [held, sameIdentity, collectClaims] = await Promise.all([
    holdVolume(fixtures),
    noteIdentity(fixtures, nodes.first),
    prepareClaimCollection(fixtures),
  ]);
  const others = namesOf(fixtures).filter((name) => name !== nodes.first);
  await join(fixtures, others, () => nodes.rejoin(nodes.first));
  await collectClaims(held.volume);
  return { held, sameIdentity };
}

export const wipedNode = check(
  {
    id: 'nodes/wiped-node-rejoins-under-its-name',
    title: 'A node that was deleted and wiped joins again under its old name, and mounts volumes',
    why: 'Machines are reinstalled and replaced under the same name. What the cluster remembers of the old one must not keep it out.',
    fix: 'Remove all that is kept by the name of a node, such as its password or its certificate, when the node is deleted.',
    reference: 'https://github.com/k3s-io/k3s/issues/802',
    needs: ['witness', 'second-node'],
    dependsOn: [...NODE_WORKS, ...JOINING_WORKS, rebootedNode.id, certificatesAreRenewed.id, signingKeyIsRotated.id],
    disruptive: true,
    disruption: 'wiping',
  },
  async (fixtures) => {
    const { once, nodes, cluster } = fixtures;

    const { sameIdentity } = await once(wipedUnderAVolume);

    // To Nomad, a machine with an empty disk is always a new client.
    const who = cluster.platform === 'kubernetes' ? await sameIdentity('it joined again') : 'a new client';
    await written(fixtures, ourDriver(fixtures, 'witness'));
    return `An empty machine joined as ${nodes.first}, is ${who}, and mounted a volume.`;
  },
);

export const deletedNode = check(
  {
    id: 'nodes/deleted-node-gives-up-its-volume',
    title: 'A volume that was mounted on a deleted node moves to another',
    why: 'The machine that had it mounted is gone, so nobody will ever unmount it.',
    fix: 'Have the driver detach a volume that is still staged on a node, or whose node no longer exists.',
    reference: 'https://github.com/kubernetes/kops/issues/17230',
    needs: ['witness', 'second-node'],
    dependsOn: [...VOLUMES_MOVE, wipedNode.id],
    knownBugs: [
      {
        platform: 'nomad',
        versions: '<1.8.12 || >=1.9.0 <1.10.0',
        finding: 'claim outlives its client',
        reference: 'https://github.com/hashicorp/nomad/issues/25349',
      },
    ],
    disruptive: true,
    disruption: 'wiping',
  },
  async ({ once, nodes, cluster }) => {
    const { held } = await once(wipedUnderAVolume);

    // Nomad takes the machine of a purged client for gone, and has no plugin detach from it. Only its successor can let go.
    if (cluster.platform === 'nomad') await held.requireKeptOn(nodes.first, `the deletion of ${nodes.first}`);
    await held.requireKeptOn(nodes.second, `the deletion of ${nodes.first}`);

    return `${nodes.first} was deleted and replaced. A workload on ${nodes.second} found the same data and owners.`;
  },
);
