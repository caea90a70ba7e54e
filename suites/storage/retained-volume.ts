import { fail, notYet, type Fixtures, type ObjectOf, type Reference, type Volume } from '../../harness/sdk/index.ts';

const VOLUME = { apiVersion: 'v1', kind: 'PersistentVolume' } as const;

export function claimOf({ name }: Volume): Reference<'PersistentVolumeClaim'> {
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name };
}

/** Whether a volume whose policy is Retain has been released. It fails if the volume is going instead. */
export function isReleased(name: string, volume: ObjectOf<'PersistentVolume'> | undefined): boolean {
  if (volume && !volume.metadata?.deletionTimestamp) return volume.status?.phase === 'Released';
  return fail({
    key: 'retained-volume-deleted',
    summary: `The volume ${name} was deleted with its claim, although its policy is Retain.`,
  });
}

/**
 * Deletes the claim under the policy Retain, and binds a new one of the same name to its volume. The volume's claimRef
 * stays in the run's namespace all along, so the run's clean-up finds it. Returns the volume's name.
 */
export async function reclaim({ kube, waitFor }: Fixtures, volume: Volume): Promise<string> {
  const { spec = {} } = (await kube.get(claimOf(volume))) ?? {};
  const { volumeName: name = '', storageClassName = '' } = spec;
  const declared = (await kube.get({ apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', name: storageClassName }))
    ?.reclaimPolicy;
  const bound = await kube.get({ ...VOLUME, name });
  if (bound?.metadata?.annotations?.['pv.kubernetes.io/provisioned-by'] === undefined) {
    throw new Error(`The claim was bound to ${name}, which somebody made by hand. seatrial does not change it.`);
  }
  const policy = bound.spec?.persistentVolumeReclaimPolicy;
  if (declared === 'Retain' && policy !== declared) {
    fail({
      key: 'reclaim-policy-ignored',
      summary: `The class ${storageClassName} says Retain, and its volume has the policy ${policy}.`,
    });
  }
  const change = (to: object): Promise<unknown> => kube.patch({ ...VOLUME, metadata: { name }, spec: to });
  await change({ persistentVolumeReclaimPolicy: 'Retain' });

  await kube.delete(claimOf(volume));

  const look = async (): Promise<unknown> => {
    const seen = await kube.get({ ...VOLUME, name });
    return isReleased(name, seen) || notYet(`it is ${seen?.status?.phase}`);
  };
  await waitFor(`the volume ${name} to be released`, look, { intervalMs: 500 });
  await change({ claimRef: { uid: null, resourceVersion: null } });
  await kube.apply(
    { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: volume.name }, spec },
    { keep: true },
  );
  return name;
}
