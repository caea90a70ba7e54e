import {
  check,
  fail,
  failOn,
  Failure,
  skip,
  succeeded,
  unsupported,
  WORKLOAD_WAS_STOPPED,
  writeError,
} from '../../harness/sdk/index.ts';
import type { Finding, Need, Report } from '../../harness/sdk/index.ts';
import { FILE, requireData, requireWritten } from '../attach/data.ts';
import { ownerChanges } from '../ownership/owned-files.ts';
import { USER } from '../ownership/reowning.ts';
import { LATER, volumeHeldThroughTheUpgrade, type HeldVolume } from './held-volume.ts';
import { newVolumeAttaches } from './new-volume.check.ts';
import { theUpgrade } from './versions.ts';

function wasStopped(error: unknown): boolean {
  return error instanceof Failure && error.findings.some(({ key }) => key === WORKLOAD_WAS_STOPPED);
}

/** The holder's report. Without one, nothing shows that the volume was in use through the upgrade. */
async function heldThroughout(seen: HeldVolume): Promise<Report> {
  try {
    return await seen.held;
  } catch (error) {
    if (!wasStopped(error) || !seen.from.startsWith('1.30.') || !seen.to.startsWith('1.31.')) throw error;
    return unsupported(
      'The workload was stopped. A kubelet of 1.31 restarts every container of an older one, so that nodes must be ' +
        'drained first: https://github.com/kubernetes/kubernetes/issues/129385',
    );
  }
}

function changedOwners({ before }: HeldVolume, after: Report, who: string): Finding[] {
  return ownerChanges(before, after, `After the upgrade, ${who} saw other owners or modes.`);
}

function requireListed({ before }: HeldVolume, after: Report): void {
  const now = succeeded(after, 'list').entries ?? {};
  const gone = Object.keys(before.result('list').entries ?? {}).filter((path) => !(path in now));
  if (gone.length > 0) skip(`The owners of ${gone.join(', ')} cannot be compared: the files are gone.`);
}

const LETTING_GO = /^(ControllerUnpublish|NodeUnstage|NodeUnpublish)/;

const needs: Need[] = ['upgrade', 'witness'];

const workloadKeepsRunning = check(
  {
    id: 'upgrade/workload-keeps-running',
    title: 'A workload that has a volume mounted runs through an upgrade in place',
    why: 'Otherwise every upgrade is an outage of every stateful workload at once.',
    fix: "Keep the agent's state across the upgrade, and do not stop its workloads with it.",
    needs,
  },
  async ({ once }) => {
    const seen = await once(volumeHeldThroughTheUpgrade);

    return `It ran on ${(await heldThroughout(seen)).node} through ${theUpgrade(seen)}.`;
  },
);

const dataSurvivesTheUpgrade = check(
  {
    id: 'upgrade/data-survives',
    title: 'What was written before an upgrade is there after it',
    why: 'A mount that an upgrade drops or covers looks like an empty volume, and takes writes that are then lost.',
    fix: "Keep the agent's directory, its mounts and the driver's state where they were.",
    needs,
    dependsOn: [workloadKeepsRunning.id, newVolumeAttaches.id],
  },
  async ({ once }) => {
    const seen = await once(volumeHeldThroughTheUpgrade);

    const held = await heldThroughout(seen);
    requireData(held.result('read'), 'for the workload that ran through the upgrade');
    const next = await seen.next;
    requireData(next.result('read'), 'for a new workload, after the upgrade');
    // A refused write is a matter of ownership.
    if (writeError(held, 'write') === undefined) {
      requireData(next.result('readLater'), 'for a new workload, after the upgrade', LATER.content);
    }
    return `After ${theUpgrade(seen)}, the workload that had stayed and a new one both read ${FILE}.`;
  },
);

const ownershipIsKept = check(
  {
    id: 'upgrade/ownership-is-kept',
    title: "An upgrade leaves a volume's owners and modes as they were",
    why: 'A release that re-owns volumes differently locks non-root workloads out of their own data.',
    fix: "Compare the two releases' fsGroup handling, user namespaces and whatever they run over the agent's directory.",
    reference: 'https://github.com/kubernetes/kubernetes/issues/66323',
    needs,
    dependsOn: [workloadKeepsRunning.id, newVolumeAttaches.id],
  },
  async ({ once }) => {
    const seen = await once(volumeHeldThroughTheUpgrade);

    const held = await heldThroughout(seen);
    failOn(changedOwners(seen, held, 'the workload that ran through it'));
    requireListed(seen, held);
    requireWritten(held);
    failOn(changedOwners(seen, await seen.next, 'a new workload'));
    requireListed(seen, await seen.next);
    return `After ${theUpgrade(seen)}, every owner and mode was the same, and user ${USER} could still write.`;
  },
);

const volumeStaysAttached = check(
  {
    id: 'upgrade/volume-stays-attached',
    title: 'A mounted volume stays attached through an upgrade, and is released afterwards',
    why: 'A disk that is detached under a running workload corrupts its file system. One that is forgotten can never move.',
    fix: 'See that the new release reads the attachments and claims of the old one before it acts on them.',
    needs,
    dependsOn: [workloadKeepsRunning.id],
  },
  async ({ once }) => {
    const seen = await once(volumeHeldThroughTheUpgrade);

    await heldThroughout(seen);
    const [before, after] = [seen.attached.before.join(', '), seen.attached.after.join(', ')];
    const lettingGo = new Set(seen.calls.map(({ method }) => method).filter((method) => LETTING_GO.test(method)));
    if (lettingGo.size > 0 || after !== before) {
      fail({
        key: 'attachment-not-kept',
        summary: `The upgrade disturbed the attachment of a volume to ${before}, although a workload had it mounted.`,
        facts: {
          before: `attached to ${before}`,
          seen: `attached to ${after || 'no node'}`,
          ...(lettingGo.size > 0 && { calls: [...lettingGo].join(', ') }),
        },
      });
    }
    await seen.released;
    return `It stayed attached to ${after} through ${theUpgrade(seen)}, and the new release let go of it afterwards.`;
  },
);

export const mountedVolumeChecks = [workloadKeepsRunning, dataSurvivesTheUpgrade, ownershipIsKept, volumeStaysAttached];
