import { check, fail, Failure, unsupported, type Fixtures, type Volume } from '../../harness/sdk/index.ts';
import { FILE, read, requireData, requireWritten, write } from './data.ts';
import { VOLUMES_WORK } from './prerequisites.ts';

const LATER = 'written after the restart';

/** Restarts something under a workload that holds a volume with data. The volume must go on working, and be released. */
async function underMountedVolume(
  { volumes, workloads }: Pick<Fixtures, 'volumes' | 'workloads'>,
  what: string,
  restart: (volume: Volume) => Promise<void>,
): Promise<string> {
  const volume = await volumes.create({ driver: 'witness' });
  const mounts = { data: volume };
  requireWritten(await workloads.run({ mounts, steps: { write } }));
  const holder = await workloads.submit({
    mounts,
    steps: { read, write: { op: 'write', path: 'data/later.txt', content: LATER } },
  });
  await holder.running();

  await restart(volume);

  const seen = await holder.finish();
  requireData(seen.result('read'), `after a restart of ${what}`);
  requireWritten(seen);
  const stored = await volumes.stored(volume, 'later.txt');
  requireData({ content: stored }, `in the driver's storage, after a restart of ${what}`, LATER);
  await volumes.released(volume);
  return `After a restart of ${what}, the workload read ${FILE} and wrote, and the volume was released.`;
}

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
  ({ volumes, workloads, nodes }) =>
    underMountedVolume({ volumes, workloads }, 'the driver', (volume) => volumes.restartDriver(volume, nodes.first)),
);

export const agentRestart = check(
  {
    id: 'attach/mounted-volume-survives-an-agent-restart',
    title: 'A mounted volume outlives a restart of the kubelet or the Nomad client',
    why: 'Agents restart at each upgrade and change of configuration, and must find their mounts again.',
    fix: "Keep the agent's directory across its restarts, and do not stop its workloads with it.",
    reference: 'https://github.com/hashicorp/nomad/issues/11477',
    knownBugs: [
      {
        platform: 'nomad',
        versions: '<1.4.11 || >=1.5.0 <1.5.7',
        finding: 'claimed without its plugin',
        reference: 'https://github.com/hashicorp/nomad/pull/17840',
      },
    ],
    needs: ['witness'],
    dependsOn: VOLUMES_WORK,
    disruptive: true,
  },
  ({ volumes, workloads, nodes }) =>
    underMountedVolume({ volumes, workloads }, "the node's agent", () => nodes.restartAgent(nodes.first)),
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
    onlyAPatchBreaks: 'The feature cannot be turned off from Kubernetes 1.28.',
  },
  async ({ volumes, workloads, nodes }) => {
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
        summary: 'A volume was taken from a node that had it mounted, before anyone had declared that node dead.',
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
