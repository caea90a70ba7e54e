import type { V1PersistentVolume, V1VolumeAttachment } from '@kubernetes/client-node';
import { withoutGeneratedNames, type Diagnosis } from '../../../sdk/scope.ts';
import { ATTACH_DETACH_CONTROLLER } from '../../../sdk/volumes.ts';
import { limitMs } from '../../../process/timeouts.ts';
import { isQuotaRefusal, isSizeRefusal, sizeAdvice } from '../../csi-answers.ts';
import { hasNoAttacher } from './driver-pods.ts';
import { rejectHostLimit } from '../../host-limits.ts';
import { FINAL, LATENESS, diagnoseStall, warningsAbout } from './stall.ts';
import { isRegistered, whyNodePluginFails } from './node-plugin.ts';
import { isInReach } from '../storage/topology.ts';
import { WITHOUT } from './sidecar-trouble.ts';
import { csiSourceOf, PROVISIONED_BY } from './storage-classes.ts';
import {
  ageMs,
  attachmentsOf,
  driverNames,
  named,
  nameOnNodes,
  provisionerOf,
  volumeOfClaim,
  type StorageState,
} from './storage-state.ts';

const CONTROLLER_MANAGED = 'volumes.kubernetes.io/controller-managed-attach-detach';
const SELECTED_NODE = 'volume.kubernetes.io/selected-node';
const NEVER_ATTACHED = 'The volume was never attached';
const NO_TOPOLOGY = /accessibility requirements|topology|CSINode/i;
const ATTACHER_WATCHES = ['volumeattachments', 'persistentvolumes', 'csinodes'];

export function whyClaimWaits(state: StorageState, name: string, waitedMs: number): Diagnosis[] {
  const claim = named(state.claims, name);
  const driver = provisionerOf(claim);
  const ofSize = warningsAbout(state, [name]).find(({ message = '' }) => isSizeRefusal(message));
  if (ofSize && driver !== undefined && !state.ourDrivers.includes(driver)) {
    const { storageClassName = '', resources } = claim?.spec ?? {};
    throw new Error(
      `The StorageClass ${storageClassName} makes no volume of ${resources?.requests?.['storage']}: ${ofSize.message}. ${sizeAdvice('storageClasses', storageClassName)}`,
    );
  }
  const effect = 'The claim never got a volume';
  // A provisioner learns the topology from the nodes that have registered its driver.
  if (driver !== undefined && NO_TOPOLOGY.test(warningsAbout(state, [name])[0]?.message ?? '')) {
    const selected = claim?.metadata?.annotations?.[SELECTED_NODE];
    const nodes = selected === undefined ? state.nodes.flatMap(({ metadata }) => metadata?.name ?? []) : [selected];
    const causes = nodes.some((node) => isRegistered(state, driver, node))
      ? []
      : nodes.flatMap((node) => whyNodePluginFails(state, { driver, node, effect }, waitedMs));
    const cause = causes.find(({ finding }) => finding.key !== 'driver-not-on-node') ?? causes[0];
    if (cause) return [cause];
  }
  return diagnoseStall(state, {
    effect,
    waitedMs,
    names: [name, `pvc-${claim?.metadata?.uid}`],
    request: 'create persistentvolumes',
    component: 'provisioner',
    driver,
    watches: ['persistentvolumes', 'persistentvolumeclaims', 'storageclasses'],
    // Silence is no verdict here: a provisioner may still be pulling its image.
    overdue: waitedMs >= limitMs('volumeStep'),
  });
}

/** Another's driver may give errors for minutes, and then work. One that it still gives after half the limit is no mere lateness. */
function isLastingError(error: string | undefined, waitedMs: number): boolean {
  if (error === undefined || LATENESS.test(error) || isQuotaRefusal(error)) return false;
  return FINAL.test(error) || waitedMs >= limitMs('volume') / 2;
}

/** Whether no later try can end otherwise. Our drivers answer FailedPrecondition only to a call that comes out of order. */
function isFinal({ ourDrivers }: StorageState, driver: string | undefined, error = ''): boolean {
  return FINAL.test(error) || (ourDrivers.includes(driver ?? '') && error.includes('code = FailedPrecondition'));
}

/** The cause, if a claim that binds late got a volume which the node that the scheduler chose for it cannot use. */
export function whyOutOfReach(state: StorageState, claim: string, waitedMs: number): Diagnosis[] {
  const node = named(state.nodes, named(state.claims, claim)?.metadata?.annotations?.[SELECTED_NODE]);
  const volume = volumeOfClaim(state, claim);
  if (!node || !volume || isInReach(volume, node)) return [];
  const others = state.nodes.filter((other) => isInReach(volume, other)).map(({ metadata }) => metadata?.name);
  const finding = {
    key: 'volume-in-wrong-topology',
    summary: `A class that binds late made a volume that ${node.metadata?.name}, the node of its first pod, cannot use.`,
    facts: { expected: `a volume for ${node.metadata?.name}`, seen: `a volume for ${others.join(', ') || 'no node'}` },
    fix: 'Have the driver make each volume in the topology that CreateVolume prefers, and report that topology.',
  };
  // A node gets the labels of its topology when the driver registers there.
  return [{ certain: ageMs(state, volume.metadata?.creationTimestamp, waitedMs) >= limitMs('stalledStep'), finding }];
}

function whyAttachmentWaits(state: StorageState, attachment: V1VolumeAttachment, waitedMs: number): Diagnosis[] {
  const { metadata, spec, status } = attachment;
  const error = status?.attachError?.message;
  const untouched = error === undefined && (metadata?.finalizers ?? []).length === 0;
  const final = isFinal(state, spec.attacher, error);
  const lacksAttacher = untouched && hasNoAttacher(state.controllers?.pods ?? [], spec.attacher, driverNames(state));
  const limit = untouched ? 'attacher' : final ? 'stalledStep' : 'volumeStep';
  const overdue = ageMs(state, metadata?.creationTimestamp, waitedMs) >= limitMs(limit);
  const facts = { waiting: `VolumeAttachment ${metadata?.name}`, driver: spec.attacher, node: spec.nodeName };
  if (overdue && error !== undefined) rejectHostLimit(error);
  return diagnoseStall(state, {
    effect: NEVER_ATTACHED,
    waitedMs,
    names: [metadata?.name, spec.source.persistentVolumeName],
    watches: ATTACHER_WATCHES,
    component: overdue ? 'attacher' : undefined,
    driver: spec.attacher,
    answer: error,
    overdue,
    proven: isLastingError(error, waitedMs) || state.ourDrivers.includes(spec.attacher) || lacksAttacher,
    evident: final || lacksAttacher,
    otherwise: untouched
      ? {
          key: 'no-attacher',
          summary: `${NEVER_ATTACHED}: its VolumeAttachment exists, and no attacher has touched it.`,
          facts,
          fix: WITHOUT.attacher,
        }
      : {
          key: `attach-error: ${withoutGeneratedNames(error ?? 'none')}`,
          summary: `${NEVER_ATTACHED}: the attacher began and did not finish.`,
          facts: {
            ...facts,
            error: error ?? 'none reported',
            ...failingDetachment(state, spec.source.persistentVolumeName),
          },
        },
  });
}

/** A volume that one node cannot give up is refused to the next, and only the first error says why. */
function failingDetachment({ attachments }: StorageState, volume: string | undefined): { detachment?: string } {
  const { spec, status } =
    attachments.find((one) => one.spec.source.persistentVolumeName === volume && one.status?.detachError) ?? {};
  return spec ? { detachment: `from ${spec.nodeName} fails: ${status?.detachError?.message}` } : {};
}

/** Why the volume is not ready to be mounted on the node; undefined when it is. */
export function whyNotAttached(
  state: StorageState,
  volume: V1PersistentVolume,
  { node: nodeName, pod }: { node: string; pod: string },
  waitedMs: number,
): Diagnosis[] | undefined {
  const driver = csiSourceOf(volume)?.driver;
  if (driver === undefined || named(state.csiDrivers, driver)?.spec.attachRequired === false) return undefined;
  const node = named(state.nodes, nodeName);
  const attachments = attachmentsOf(state, volume);
  const attachment = attachments.find(({ spec }) => spec.nodeName === nodeName);

  if (attachment?.status?.attached) {
    // Kubernetes derives the name of an in-tree volume on a node in a way that differs by driver.
    if (!volume.spec?.csi || node?.status?.volumesAttached?.some(({ name }) => name === nameOnNodes(volume)))
      return undefined;
    const effect = `The attached volume never appeared in the status of the Node ${nodeName}`;
    return diagnoseStall(state, { effect, waitedMs, names: [nodeName], overdue: false });
  }
  if (attachment) return whyAttachmentWaits(state, attachment, waitedMs);

  if (node && node.metadata?.annotations?.[CONTROLLER_MANAGED] !== 'true') {
    const finding = {
      key: 'controller-attach-detach-is-off',
      summary: `${NEVER_ATTACHED}: the node ${nodeName} does not let the controller attach, and a kubelet cannot attach a CSI volume.`,
      facts: { node: nodeName, expected: `the annotation ${CONTROLLER_MANAGED}=true` },
      fix: "Remove enableControllerAttachDetach: false from the kubelet's configuration.",
    };
    return [{ certain: true, finding }];
  }
  // It may be waiting its turn, while another node releases the volume.
  if (attachments.length > 0) return whyVolumeStays(state, volume, waitedMs);
  return diagnoseStall(state, {
    effect: NEVER_ATTACHED,
    waitedMs,
    // The controller reports on the pod what it could not do.
    names: state.audit.length > 0 ? [] : [pod],
    request: 'create volumeattachments',
    component: 'controller',
    driver,
    proven: state.isExclusive,
    watches: ['volumeattachments', 'persistentvolumes', 'persistentvolumeclaims', 'csidrivers', 'csinodes'],
    overdue: waitedMs >= limitMs('volumeStep'),
    otherwise: {
      key: 'no-attachment',
      summary: `${NEVER_ATTACHED}: nobody created its VolumeAttachment.`,
      facts: { node: nodeName, expected: `a request by ${ATTACH_DETACH_CONTROLLER}` },
      fix: "Run the controller manager's attach/detach controller: see its --controllers flag and its log.",
    },
  });
}

/** Why a volume that no pod needs is still tied to a node. */
export function whyVolumeStays(state: StorageState, volume: V1PersistentVolume, waitedMs: number): Diagnosis[] {
  const effect = 'The volume was never detached';
  const [attachment] = attachmentsOf(state, volume);
  const user = state.nodes.find(({ status }) => status?.volumesInUse?.includes(nameOnNodes(volume)))?.metadata?.name;
  const node = user ?? attachment?.spec.nodeName ?? '';
  const driver = csiSourceOf(volume)?.driver;
  const isOurs = state.ourDrivers.includes(driver ?? '');
  const step = attachment?.metadata?.deletionTimestamp
    ? { key: 'detach-unfinished', what: 'the attacher did not release its VolumeAttachment', proven: isOurs }
    : user === undefined
      ? { key: 'detach-not-asked', what: 'nobody deleted its VolumeAttachment', proven: state.isExclusive }
      : {
          key: 'still-in-use',
          what: `the node ${user} still reports it as in use`,
          proven: isOurs && state.isExclusive,
        };
  const error = attachment?.status?.detachError?.message;
  const final = isFinal(state, driver, error);
  return diagnoseStall(state, {
    effect,
    waitedMs,
    names: [attachment?.metadata?.name],
    component: attachment?.metadata?.deletionTimestamp ? 'attacher' : undefined,
    work: 'remove',
    driver,
    answer: error,
    proven: step.proven || isLastingError(error, waitedMs),
    evident: final,
    overdue: waitedMs >= limitMs(final ? 'stalledStep' : 'volumeStep'),
    otherwise: {
      key: step.key,
      summary: `${effect}: ${step.what}.`,
      facts: { node, ...(error !== undefined && { error }) },
    },
  });
}

/** Why a volume whose claim is gone still exists. */
export function whyVolumeIsKept(state: StorageState, name: string, waitedMs: number): Diagnosis[] {
  const volume = named(state.volumes, name);
  const { metadata, status } = volume ?? {};
  const driver = (volume && csiSourceOf(volume)?.driver) ?? metadata?.annotations?.[PROVISIONED_BY];
  // The provisioner waits for that.
  const causes = volume && attachmentsOf(state, volume).length > 0 ? whyVolumeStays(state, volume, waitedMs) : [];
  if (causes.some(({ certain, unproven }) => certain && !unproven)) return causes;
  return diagnoseStall(state, {
    effect: 'The volume was never deleted',
    waitedMs,
    names: [name],
    component: 'provisioner',
    work: 'remove',
    driver,
    proven: state.ourDrivers.includes(driver ?? ''),
    overdue: waitedMs >= limitMs('volumeStep'),
    otherwise: {
      key: 'volume-not-deleted',
      summary: 'The volume was never deleted, although its claim was.',
      facts: { seen: `${status?.phase}, with the finalizers: ${metadata?.finalizers?.join(', ') ?? 'none'}` },
    },
  });
}
