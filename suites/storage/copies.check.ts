import { check, fail, unsupported, type Fixtures, type StepResult, type Step } from '../../harness/sdk/index.ts';
import { FILE, read, requireData, requireWritten } from '../attach/data.ts';
import { onEachStorage } from './each-storage.ts';
import { CLUSTER_WORKS } from './prerequisites.ts';
import { written } from './promises.ts';

const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
const LATER = 'written after the copy was made';
const overwrite: Step = { op: 'write', path: `data/${FILE}`, content: LATER };

function requireUnchanged(seen: StepResult, key: string, summary: string): void {
  if (seen.content === LATER) fail({ key, summary });
}

export const restores = check(
  {
    id: 'storage/snapshot-is-restored',
    title:
      'A snapshot of each class or plugin that promises them restores what the volume held then, and can be deleted',
    why: 'Backups are made of snapshots, and nobody finds out that one is useless until it is needed.',
    fix: "Read the driver's log of CreateSnapshot and CreateVolume, or do not promise snapshots.",
    needs: ['storage', 'snapshots'],
    volumes: 2,
    dependsOn: [...CLUSTER_WORKS, 'storage/snapshot-controller-works'],
  },
  onEachStorage(async (fixtures, storage) => {
    const { volumes, workloads } = fixtures;
    if (!storage.offer.snapshots)
      unsupported(
        `it does not promise snapshots${fixtures.cluster.platform === 'kubernetes' ? ': see `snapshotClass`' : ''}.`,
      );
    const source = await written(fixtures, storage);
    await volumes.released(source.volume);
    const snapshot = await volumes.snapshot(source.volume);
    requireWritten(await workloads.run({ ...source.use, steps: { write: overwrite } }));

    const restored = await storage.create({ from: snapshot });

    const seen = (await workloads.run({ ...restored.use, steps: { read } })).result('read');
    requireUnchanged(
      seen,
      'snapshot-follows-its-source',
      'A restored snapshot holds what was written to the volume after it was taken.',
    );
    requireData(seen, 'in the volume that was restored from its snapshot');
    // Some drivers keep a snapshot for as long as a volume that was restored from it.
    await volumes.released(restored.volume);
    await volumes.delete(restored.volume);
    await volumes.deleteSnapshot(snapshot);
    return 'the restored volume holds the data of the time of the snapshot, and both were deleted.';
  }),
);

export const clones = check(
  {
    id: 'storage/clone-is-a-copy-of-its-own',
    title:
      "A clone of each class or plugin that promises them has its source's data, and writing to it leaves the source alone",
    why: 'Test databases and virtual machines start as clones of a volume that must stay as it is.',
    fix: 'Have the driver copy the volume that CreateVolume names as its source, or do not promise clones.',
    needs: ['storage'],
    volumes: 2,
    dependsOn: CLUSTER_WORKS,
  },
  onEachStorage(async (fixtures, storage) => {
    const { volumes, workloads } = fixtures;
    if (!storage.offer.clone) unsupported('it does not promise clones.');
    const source = await written(fixtures, storage);
    await volumes.released(source.volume);

    const clone = await storage.create({ from: source.volume });

    const report = await workloads.run({ ...clone.use, steps: { read, write: overwrite } });
    requireData(report.result('read'), 'in its clone');
    requireWritten(report);
    const seen = (await workloads.run({ ...source.use, steps: { read } })).result('read');
    requireUnchanged(seen, 'clone-shares-its-source', 'Writing to a clone changed the volume that it was cloned from.');
    requireData(seen, 'in the volume, after it was cloned');
    return "the clone has its source's data, and writing to it left the source alone.";
  }),
);

export const snapshotController = check(
  {
    id: 'storage/snapshot-controller-works',
    title: 'A cluster that has the snapshot CRDs has a snapshot controller that acts on them',
    why: 'Backup tools take the CRDs for a promise. Without the controller, every snapshot waits for ever and no event says why.',
    fix: 'Deploy the snapshot controller of external-snapshotter together with its CRDs.',
    needs: ['kubernetes', 'storage', 'snapshots'],
    dependsOn: CLUSTER_WORKS,
  },
  async ({ kube, waitFor, uniqueName }: Fixtures) => {
    const kind = { apiVersion: 'snapshot.storage.k8s.io/v1', kind: 'VolumeSnapshot' };
    if (!(await kube.serves(kind.apiVersion, kind.kind))) unsupported(`The cluster does not serve ${kind.apiVersion}.`);
    const name = uniqueName();
    // Its class and its claim do not exist, so no storage is touched, and the controller must say what is wrong.
    const spec = { volumeSnapshotClassName: name, source: { persistentVolumeClaimName: name } };

    await kube.apply({ ...kind, metadata: { name }, spec });

    const look = async (): Promise<unknown> => (await kube.get({ ...kind, name }))?.['status'];
    const options = { intervalMs: 500, diagnose: kube.whyPending('VolumeSnapshot', name) };
    await waitFor(`the snapshot controller to act on the VolumeSnapshot ${name}`, look, options);
    const definition = await kube.get({ ...CRD, name: 'volumesnapshots.snapshot.storage.k8s.io' });
    const isOurs = definition?.metadata?.labels?.['app.kubernetes.io/managed-by'] === 'seatrial';
    const who = isOurs
      ? 'The cluster ships no snapshot controller. The one that seatrial deployed'
      : "The cluster's controller";
    return `${who} answered a VolumeSnapshot whose class does not exist with an error in its status.`;
  },
);
