import { check, skip } from '../../../harness/sdk/index.ts';
import { agentRestart, driverRestart } from '../../attach/disruption.check.ts';
import { clientClaimsTooEarly } from '../../attach/known-bugs.ts';
import { holdVolume } from './held-volume.ts';
import { noteIdentity } from './identity.ts';
import { NODE_WORKS } from './prerequisites.ts';
import { reboot } from './reboot-and-join.ts';

export const rebootedNode = check(
  {
    id: 'nodes/rebooted-node-mounts-its-volume-again',
    title: 'After a reboot, a node keeps its identity, and mounts its volume again',
    why: 'A reboot drops every mount, and all that was set up by hand or kept in memory. Workloads then start on nothing, or never.',
    fix: "Keep the agent's directory and credentials on a disk, and make its mounts shared at every boot.",
    reference: 'https://github.com/siderolabs/talos/issues/7137',
    knownBugs: [clientClaimsTooEarly],
    needs: ['witness'],
    // A reboot restarts both.
    dependsOn: [...NODE_WORKS, agentRestart.id, driverRestart.id],
    disruptive: true,
  },
  async (fixtures) => {
    const { nodes, cluster } = fixtures;
    nodes.requireHook('rebootNode');
    if (cluster.nodes.every(({ role }) => role !== 'worker')) skip('It reboots a worker, and the cluster has none.');
    const [held, sameIdentity] = await Promise.all([holdVolume(fixtures), noteIdentity(fixtures, nodes.first)]);

    await reboot(fixtures, nodes.first);

    const who = await sameIdentity('its reboot');
    // A kubelet starts the same pod again. Nomad replaces an allocation.
    if (cluster.platform === 'kubernetes') await held.requireKeptByItsWorkload('a reboot');
    else await held.requireKeptOn(nodes.first, 'a reboot');
    return `${nodes.first} came back as ${who}, and its workload found the same data and owners.`;
  },
);
