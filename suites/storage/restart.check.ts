import pLimit from 'p-limit';
import { check, type Check, type Fixtures, type Volume } from '../../harness/sdk/index.ts';
import { onEachStorage } from './each-storage.ts';
import { CLUSTER_WORKS } from './prerequisites.ts';
import { outlivesARestart } from './promises.ts';

/** One class at a time, so that each meets only its own restart. The `attach` area does this to seatrial's driver. */
function underRestart(
  what: string,
  restart: (fixtures: Fixtures, volume: Volume, node: string) => Promise<void>,
): Check['run'] {
  const inTurn = pLimit(1);
  return onEachStorage(
    (fixtures, storage) =>
      inTurn(() => outlivesARestart(fixtures, storage, what, (volume, node) => restart(fixtures, volume, node))),
    [],
  );
}

export const agentRestart = check(
  {
    id: 'storage/mounted-volume-survives-an-agent-restart',
    title: 'A mounted volume of each of your classes or plugins outlives a restart of the kubelet or the Nomad client',
    why: 'Agents restart at each upgrade and change of configuration, and then ask every driver about its mounts again.',
    fix: 'Have the driver answer a repeated registration, stage or publish call without touching the volume.',
    needs: ['storage'],
    volumes: 2,
    dependsOn: CLUSTER_WORKS,
    disruptive: true,
  },
  underRestart("the node's agent", ({ nodes }, _volume, node) => nodes.restartAgent(node)),
);

export const driverRestart = check(
  {
    id: 'storage/mounted-volume-survives-a-driver-restart',
    title: 'A mounted volume of each of your classes or plugins outlives a restart of its driver',
    why: "Drivers are upgraded under running workloads. A mount that lives in the driver's container ends with it.",
    fix: "Keep the driver's state, and any process that serves a mount, on the node and not in its container.",
    needs: ['storage'],
    volumes: 2,
    dependsOn: CLUSTER_WORKS,
    disruptive: true,
  },
  underRestart('the driver', ({ volumes }, volume, node) => volumes.restartDriver(volume, node)),
);
