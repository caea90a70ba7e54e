import { check, fail, Failure, unsupported } from '../../harness/sdk/index.ts';
import { outlivesARestart } from '../storage/promises.ts';
import { ourDriver } from '../storage/storage.ts';
import { read, requireData, requireWritten, write } from './data.ts';
import { clientClaimsTooEarly } from './known-bugs.ts';
import { VOLUMES_WORK } from './prerequisites.ts';

export const driverRestart = check(
  {
    id: 'attach/mounted-volume-survives-a-driver-restart',
    title: 'A mounted volume outlives a restart of its driver',
    why: 'Drivers are upgraded under running workloads.',
    fix: "Keep the driver's state and mounts on the node, not in its container.",
    needs: ['witness'],
    dependsOn: VOLUMES_WORK,
    disruptive: true,
  },
  (fixtures) =>
    outlivesARestart(fixtures, ourDriver(fixtures, 'witness'), 'the driver', (volume, node) =>
      fixtures.volumes.restartDriver(volume, node),
    ),
);

export const agentRestart = check(
  {
    id: 'attach/mounted-volume-survives-an-agent-restart',
    title: 'A mounted volume outlives a restart of the kubelet or the Nomad client',
    why: 'Agents restart at each upgrade and change of configuration, and must find their mounts again.',
    fix: "Keep the agent's directory across its restarts, and do not stop its workloads with it.",
    reference: 'https://github.com/hashicorp/nomad/issues/11477',
    knownBugs: [clientClaimsTooEarly],
    needs: ['witness'],
    dependsOn: VOLUMES_WORK,
    disruptive: true,
  },
  (fixtures) =>
    outlivesARestart(fixtures, ourDriver(fixtures, 'witness'), "the node's agent", (_volume, node) =>
      fixtures.nodes.restartAgent(node),
    ),
);

export const deadNode = check(
  {
    id: 'attach/dead-node-gives-up-its-volume',
    title: 'The out-of-service taint frees a volume from a dead node',
    why: 'A dead node never reports that it has unmounted. Without the taint its workloads wait six minutes, or for ever.',
    fix: 'Run the attach/detach controller of Kubernetes 1.26 or later, with NodeOutOfServiceVolumeDetach on.',
    needs: ['kubernetes', 'witness', 'second-node'],
    dependsOn: [...VOLUMES_WORK, 'attach/volume-moves-to-another-node'],
    disruptive: true,
  },
  async ({ volumes, workloads, nodes }) => {
    nodes.requireHook('stopNode');
    const volume = await volumes.create({ driver: 'witness' });
    const mounts = { data: volume };
    requireWritten(await workloads.run({ mounts, steps: { write }, node: nodes.first }));
    const stranded = await workloads.submit({ mounts, steps: {}, node: nodes.first });
    await stranded.running();
    await nodes.stop(nodes.first);
    await stranded.abandon();
    const successor = await workloads.submit({ mounts, steps: { read }, node: nodes.second });
    if ((await successor.refusal()) === undefined) {
      fail({
        key: 'detached-without-the-taint',
        summary: `A volume was taken from ${nodes.first}, which had it mounted, before that node had the out-of-service taint.`,
      });
    }

    await nodes.declareOutOfService(nodes.first);

    const report = await successor.finish().catch(async (error: unknown) => {
      const stayed = error instanceof Failure && error.findings.some(({ key }) => key === 'still-in-use');
      const lack = stayed ? await nodes.lacks({ gate: 'NodeOutOfServiceVolumeDetach', since: '1.26' }) : undefined;
      if (lack !== undefined) unsupported(`The volume stayed on the dead node in spite of the taint: ${lack}.`);
      throw error;
    });
    requireData(report.result('read'), 'on the node that took over');
    return `It stayed on the dead ${nodes.first} until the taint, and then moved to ${nodes.second}.`;
  },
);
