import { check, notYet } from '../../../harness/sdk/index.ts';
import { prepareClaimCollection } from './claim-collection.ts';
import { holdVolume } from './held-volume.ts';
import { VOLUMES_MOVE } from './prerequisites.ts';

export const drainedNode = check(
  {
    id: 'nodes/drained-node-gives-up-its-volume',
    title: 'A drain takes a workload off its node, and the volume follows it',
    why: 'Every upgrade and every scale-down drains nodes. One that hangs, or keeps a volume, stops the whole roll-out.',
    fix: "Let nothing refuse every eviction, and keep the driver's node plugin running until the workloads have gone.",
    reference: 'https://github.com/hashicorp/nomad/issues/8232',
    needs: ['witness', 'second-node'],
    dependsOn: VOLUMES_MOVE,
    disruptive: true,
  },
  async (fixtures) => {
    const { nodes, advise } = fixtures;
    const held = await holdVolume(fixtures);

    for (const remark of await nodes.drain(nodes.first)) advise(remark);

    await held.requireKeptOn(nodes.second, `the drain of ${nodes.first}`);
    return `The drain stopped the workload on ${nodes.first}. One on ${nodes.second} found the same data and owners.`;
  },
);

export const lostClient = check(
  {
    id: 'nodes/lost-client-gives-up-its-volume',
    title: 'A client that has gone down loses its claim, and its volume moves to another',
    why: 'A dead client never unpublishes. Until its claim is released, the job cannot start anywhere else.',
    fix: "Run the plugin's controller on another client, and have it detach a volume that is still staged.",
    reference: 'https://github.com/hashicorp/nomad/issues/13416',
    needs: ['nomad', 'witness', 'second-node'],
    dependsOn: VOLUMES_MOVE,
    disruptive: true,
  },
  async (fixtures) => {
    const { nodes, nomad, waitFor } = fixtures;
    nodes.requireHook('stopNode');
    nodes.requireHook('resumeNode');
    const [held, collectClaims] = await Promise.all([holdVolume(fixtures), prepareClaimCollection(fixtures)]);

    await nodes.stop(nodes.first);
    await waitFor(
      `Nomad to find that ${nodes.first} is down`,
      () => nomad.client(nodes.first).then(({ Status }) => Status === 'down' || notYet(`it is ${Status}`)),
      { intervalMs: 500 },
    );
    await collectClaims(held.volume);

    await held.requireKeptOn(nodes.second, `the loss of ${nodes.first}`);
    return `Once ${nodes.first} was down, its claim on the volume was released. A job on ${nodes.second} found the same data and owners.`;
  },
);
