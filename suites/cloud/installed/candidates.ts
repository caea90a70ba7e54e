import { z } from 'zod';
import { INSTALLATION_LABEL } from '../fixtures/view.ts';
import { UnusableSource, type ShippedObject } from '../spec/manifests.ts';
import { controllersIn, type Workload } from '../spec/workload.ts';

const stateSchema = z.object({
  metadata: z.object({
    labels: z.record(z.string(), z.string().optional()).default({}),
    ownerReferences: z.array(z.object({ kind: z.string() })).default([]),
    deletionTimestamp: z.string().optional(),
  }),
  spec: z.object({ replicas: z.number().optional() }),
  status: z.object({ phase: z.string().optional() }).prefault({}),
});

const POD_OWNERS = ['ReplicaSet', 'DaemonSet', 'StatefulSet', 'Job'];

/** Not seatrial's stand-in, not scaled down or ended, and not a pod that a workload stands for. */
function isMeantToRun(object: ShippedObject): boolean {
  const { data } = stateSchema.safeParse(object);
  if (!data) return false;
  const { metadata, spec, status } = data;
  return (
    metadata.labels[INSTALLATION_LABEL] === undefined &&
    metadata.deletionTimestamp === undefined &&
    spec.replicas !== 0 &&
    !['Succeeded', 'Failed'].includes(status.phase ?? '') &&
    !metadata.ownerReferences.some(({ kind }) => POD_OWNERS.includes(kind))
  );
}

const PROGRAM = /cloud-controller-manager(:[^/]*|@[^/]*)?$/;
const FAMILIAR = /cloud-controller|cloud-provider|(^|[^a-z])(ccm|cpi)([^a-z]|$)/;
const OTHERS = /kube-(apiserver|controller-manager)|hyperkube|operator|node-manager|webhook|admission|csi/;

/** A whole cluster has more programs with --cloud-provider than a chart has, so one of its names must also be a cloud controller's. */
function isController({ flags, image, program, container, name }: Workload): boolean {
  const [path = ''] = image.split(/[:@](?=[^/]*$)/);
  if (OTHERS.test([path.split('/').at(-1), program, container].join(' '))) return false;
  if (PROGRAM.test(program) || (program === '' && PROGRAM.test(image))) return true;
  return Boolean(flags.written('cloud-provider')) && FAMILIAR.test([image, program, container, name].join(' '));
}

/** The cloud controllers among a cluster's workloads and pods. `configMaps` give the values of their variables. */
export function candidatesAmong(objects: ShippedObject[], configMaps: ShippedObject[] = []): Workload[] {
  return objects.filter(isMeantToRun).flatMap((object) => {
    try {
      return controllersIn(object, configMaps).filter(isController);
    } catch (error) {
      if (error instanceof UnusableSource) return [];
      throw error;
    }
  });
}
