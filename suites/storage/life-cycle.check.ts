import { check, notYet, type Diagnosis, type Fixtures } from '../../harness/sdk/index.ts';
import { read, requireData, requireWritten, write } from '../attach/data.ts';
import { after, onEachFirstVolume, onEachStorage } from './each-storage.ts';
import { CLUSTER_WORKS, MOUNTS } from './prerequisites.ts';
import { leftBehind, written } from './promises.ts';
import { claimOf, reclaim } from './retained-volume.ts';

export const isMounted = check(
  {
    id: 'storage/volume-is-provisioned-and-mounted',
    title: 'Each class or plugin makes a volume, and a workload mounts it',
    why: 'Nothing else that it promises matters until it does.',
    fix: 'Follow the diagnosis to the step that did not happen.',
    needs: ['storage'],
    dependsOn: CLUSTER_WORKS,
  },
  onEachFirstVolume(async ({ mounted }) => {
    const { use, offer } = await mounted;

    return `${offer.driver} made a volume, and a workload on ${use.node} mounted it.`;
  }),
);

export const keepsData = check(
  {
    id: 'storage/volume-keeps-its-data',
    title: 'What a workload writes to a volume of each class or plugin is there for the next',
    why: "When a driver's mounts do not reach the node, writes land beside the volume and are silently lost.",
    fix: "Let the driver's mounts reach the node. On Kubernetes, mount the kubelet's directory with mountPropagation: Bidirectional.",
    needs: ['storage'],
    dependsOn: CLUSTER_WORKS,
  },
  onEachFirstVolume(async ({ mounted, keptItsData }, fixtures) => {
    await after(fixtures, MOUNTS, mounted);

    return keptItsData;
  }),
);

export const isDeleted = check(
  {
    id: 'storage/deleted-volume-leaves-nothing',
    title: 'Each class or plugin deletes a volume, and leaves no attachment or mount',
    why: 'A volume that cannot be deleted is paid for, and can be read, long after its owner thinks it gone.',
    fix: "Look in the driver's log for the call that did not do its work.",
    needs: ['storage'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
  },
  onEachStorage(async (fixtures, storage) => {
    const { volumes, waitFor, timeouts } = fixtures;
    const { volume } = await written(fixtures, storage);
    await volumes.released(volume);

    await volumes.delete(volume);

    let remains: string[] = [];
    const look = async (): Promise<unknown> =>
      (remains = await volumes.remains(volume)).length === 0 || notYet(remains.join(', '));
    // A node unmounts in its own time, which nothing in the API waits for.
    const diagnose = (waitedMs: number): Diagnosis[] => [
      { finding: leftBehind(remains), certain: waitedMs >= timeouts.volumeStep },
    ];
    await waitFor(`all of the volume ${volume.name} to be gone`, look, { diagnose, intervalMs: 500 });
    return `it was deleted, and ${storage.isOurs ? 'no attachment, mount or data is left' : 'nothing that seatrial can see is left'}.`;
  }),
);

export const isRetained = check(
  {
    id: 'storage/retained-volume-outlives-its-claim',
    title: 'With the reclaim policy Retain, a volume outlives its claim, and a new claim finds its data',
    why: 'Retain is what stands between a deleted namespace and lost data.',
    fix: "Have the provisioner give each volume its class's reclaim policy, and delete only volumes whose policy is Delete.",
    needs: ['kubernetes', 'storage'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
    onlyAPatchBreaks: 'Neither the volume controller nor external-provisioner has a setting that overrides the policy.',
  },
  onEachStorage(async (fixtures, storage) => {
    const { volume, use } = await written(fixtures, storage);
    await fixtures.volumes.released(volume);

    const name = await reclaim(fixtures, volume);

    const report = await fixtures.workloads.run({ ...use, steps: { read } });
    requireData(report.result('read'), 'for a new claim of the retained volume');
    return `${name} outlived its claim, and a new claim found its data.`;
  }),
);

async function ephemeralClaimOf({ kube, waitFor }: Fixtures, volume: string): Promise<string> {
  const claims = await kube.watch({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace: kube.namespace });
  const look = (): string | undefined =>
    claims.list().find(({ metadata }) => metadata?.name?.endsWith(`-${volume}`))?.metadata?.name;
  return waitFor(`the claim of the ephemeral volume ${volume}`, look);
}

export const isEphemeral = check(
  {
    id: 'storage/ephemeral-volume-ends-with-its-pod',
    title: 'A generic ephemeral volume of each class is made for its pod, and deleted with it',
    why: 'Scratch volumes are made by the thousand. If they stay, they fill the storage.',
    fix: "Run the controller manager's ephemeral-volume and garbage-collector controllers, and see that the driver deletes volumes.",
    needs: ['kubernetes', 'storage'],
    volumes: 1,
    dependsOn: CLUSTER_WORKS,
  },
  onEachStorage(async (fixtures, storage) => {
    const { volumes, workloads, kube, waitFor } = fixtures;
    const { volume, use } = await storage.create({ lifetime: 'ephemeral' });
    const workload = await workloads.submit({ ...use, steps: { write } });
    await workload.running();
    const made = { ...volume, name: await ephemeralClaimOf(fixtures, volume.name) };
    // Its PersistentVolume can be found only while the claim is there.
    await volumes.capacity(made);

    requireWritten(await workload.finish());

    const isGone = async (): Promise<boolean> => !(await kube.get(claimOf(made)));
    await waitFor(`the claim ${made.name} to be deleted with its pod`, isGone, { intervalMs: 500 });
    await volumes.delete(made);
    return 'it was made for its pod, written, and deleted with it.';
  }),
);
