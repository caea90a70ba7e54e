import type { V1PersistentVolume, V1VolumeAttachment } from '@kubernetes/client-node';
import { withoutGeneratedNames, type Suspicion } from '../checks/scope.ts';
import { ATTACH_DETACH_CONTROLLER } from '../checks/volumes.ts';
import { rejectHostLimit } from './host-limits.ts';
import { suspect } from './stall.ts';
import { ageMs, attachmentsOf, named, nameOnNodes, type StorageState } from './storage-state.ts';

/** Steps that take under a second on an idle cluster, and a few on a starved one. */
const PROMPT_STEP_MS = 40_000;
/** Steps that wait for a node's status report, or for the driver. */
const SLOW_STEP_MS = 90_000;

const CONTROLLER_MANAGED = 'volumes.kubernetes.io/controller-managed-attach-detach';
const NEVER_ATTACHED = 'The volume was never attached';
const ATTACHER_WATCHES = ['volumeattachments', 'persistentvolumes', 'csinodes'];

export function whyClaimWaits(state: StorageState, name: string, waitedMs: number): Suspicion[] {
  const claim = named(state.claims, name);
  const provisioner = claim?.metadata?.annotations?.['volume.beta.kubernetes.io/storage-provisioner'];
  return suspect(state, {
    harm: 'The claim never got a volume',
    waitedMs,
    names: [name, `pvc-${claim?.metadata?.uid}`],
    request: 'create persistentvolumes',
    taker:
      provisioner === undefined || waitedMs < SLOW_STEP_MS ? undefined : { part: 'provisioner', driver: provisioner },
    watches: ['persistentvolumes', 'persistentvolumeclaims', 'storageclasses'],
    // Silence is no verdict here: a provisioner may still be pulling its image.
    overdue: waitedMs >= SLOW_STEP_MS,
  });
}

function whyAttachmentWaits(state: StorageState, attachment: V1VolumeAttachment, waitedMs: number): Suspicion[] {
  const { metadata, spec, status } = attachment;
  const error = status?.attachError?.message;
  const untouched = error === undefined && (metadata?.finalizers ?? []).length === 0;
  const overdue = ageMs(state, metadata?.creationTimestamp, waitedMs) >= (untouched ? PROMPT_STEP_MS : SLOW_STEP_MS);
  const facts = { waiting: `VolumeAttachment ${metadata?.name}`, driver: spec.attacher, node: spec.nodeName };
  if (overdue && error !== undefined) rejectHostLimit(error);
  return suspect(state, {
    harm: NEVER_ATTACHED,
    waitedMs,
    names: [metadata?.name, spec.source.persistentVolumeName],
    watches: ATTACHER_WATCHES,
    taker: overdue ? { part: 'attacher', driver: spec.attacher } : undefined,
    overdue,
    otherwise: untouched
      ? {
          key: 'no-attacher',
          summary: `${NEVER_ATTACHED}: its VolumeAttachment exists, and no attacher has touched it.`,
          facts,
          fix: 'Deploy external-attacher with the driver. If it has nothing to attach, set attachRequired: false in its CSIDriver.',
        }
      : {
          key: `attach-error: ${withoutGeneratedNames(error ?? 'none')}`,
          summary: `${NEVER_ATTACHED}: the attacher took it up and did not finish.`,
          facts: { ...facts, error: error ?? 'none reported' },
        },
  });
}

/** Why the volume is not ready to be mounted on the node; undefined when it is. */
export function whyNotAttached(
  state: StorageState,
  volume: V1PersistentVolume,
  { node: nodeName, pod }: { node: string; pod: string },
  waitedMs: number,
): Suspicion[] | undefined {
  const driver = volume.spec?.csi?.driver;
  if (driver === undefined || named(state.csiDrivers, driver)?.spec.attachRequired === false) return undefined;
  const node = named(state.nodes, nodeName);
  const attachments = attachmentsOf(state, volume);
  const attachment = attachments.find(({ spec }) => spec.nodeName === nodeName);

  if (attachment?.status?.attached) {
    if (node?.status?.volumesAttached?.some(({ name }) => name === nameOnNodes(volume))) return undefined;
    return suspect(state, {
      harm: 'The node was never told of the attachment',
      waitedMs,
      names: [nodeName],
      overdue: false,
    });
  }
  if (attachment) return whyAttachmentWaits(state, attachment, waitedMs);

  if (node && node.metadata?.annotations?.[CONTROLLER_MANAGED] !== 'true') {
    const finding = {
      key: 'controller-attach-detach-is-off',
      summary: `${NEVER_ATTACHED}: the node does not let the controller attach, and a kubelet cannot attach a CSI volume.`,
      facts: { node: nodeName, expected: `the annotation ${CONTROLLER_MANAGED}=true` },
      fix: "Remove enableControllerAttachDetach: false from the kubelet's configuration.",
    };
    return [{ certain: true, finding }];
  }
  // It may be waiting its turn, while another node lets go of the volume.
  if (attachments.length > 0) return whyVolumeStays(state, volume, waitedMs);
  return suspect(state, {
    harm: NEVER_ATTACHED,
    waitedMs,
    // The controller reports on the pod what it could not do.
    names: state.audit.length > 0 ? [] : [pod],
    request: 'create volumeattachments',
    taker: { part: 'controller', driver },
    watches: ['volumeattachments', 'persistentvolumes', 'persistentvolumeclaims', 'csidrivers', 'csinodes'],
    overdue: waitedMs >= SLOW_STEP_MS,
    otherwise: {
      key: 'no-attachment',
      summary: `${NEVER_ATTACHED}: nobody created its VolumeAttachment.`,
      facts: { node: nodeName, expected: `a request by ${ATTACH_DETACH_CONTROLLER}` },
      fix: "Run the controller manager's attach/detach controller: see its --controllers flag and its log.",
    },
  });
}

/** Why a volume that no pod needs is still tied to a node. */
export function whyVolumeStays(state: StorageState, volume: V1PersistentVolume, waitedMs: number): Suspicion[] {
  const harm = 'The volume was never detached';
  const [attachment] = attachmentsOf(state, volume);
  const user = state.nodes.find(({ status }) => status?.volumesInUse?.includes(nameOnNodes(volume)))?.metadata?.name;
  const node = user ?? attachment?.spec.nodeName ?? '';
  const stage = attachment?.metadata?.deletionTimestamp
    ? { key: 'detach-unfinished', what: 'the attacher did not let go of its VolumeAttachment' }
    : user === undefined
      ? { key: 'detach-not-asked', what: 'nobody deleted its VolumeAttachment' }
      : { key: 'still-in-use', what: 'its node still reports it as in use' };
  const error = attachment?.status?.detachError?.message;
  return suspect(state, {
    harm,
    waitedMs,
    names: [attachment?.metadata?.name],
    overdue: waitedMs >= SLOW_STEP_MS,
    otherwise: {
      key: stage.key,
      summary: `${harm}: ${stage.what}.`,
      facts: { node, ...(error !== undefined && { error }) },
    },
  });
}

/** Why a volume whose claim is gone still exists. */
export function whyVolumeIsKept(state: StorageState, name: string, waitedMs: number): Suspicion[] {
  const { metadata, status } = named(state.volumes, name) ?? {};
  return suspect(state, {
    harm: 'The volume was never deleted',
    waitedMs,
    names: [name],
    overdue: waitedMs >= SLOW_STEP_MS,
    otherwise: {
      key: 'volume-not-deleted',
      summary: 'The volume was never deleted, although its claim was.',
      facts: { seen: `${status?.phase}, with the finalizers: ${metadata?.finalizers?.join(', ') ?? 'none'}` },
    },
  });
}
