import { fail, failOn, Failure, ownerAndMode, skip, succeeded } from '../../harness/sdk/index.ts';
import { unsupported, WORKLOAD_WAS_STOPPED, writeError } from '../../harness/sdk/index.ts';
import type { DriverCall, Finding, Fixtures, Need, Report, Seed, Step } from '../../harness/sdk/index.ts';
import { CONTENT, FILE, read, requireData, requireWritten } from '../attach/data.ts';
import { FS_GROUP, USER } from '../ownership/reowning.ts';
import { step, type Crossing, type Upgrade, type Versions } from './versions.ts';
import { NEW_VOLUME } from './new-volume.check.ts';

/** Anyone may read the data, so that a change of owners is not taken for its loss. */
const entries: Seed = {
  [FILE]: { type: 'file', uid: 1500, gid: 2000, mode: 0o644, content: CONTENT },
  private: { type: 'directory', uid: USER, gid: USER, mode: 0o750 },
  'private/key.txt': { type: 'file', uid: USER, gid: 2000, mode: 0o600 },
};
const LATER = { file: 'private/later.txt', content: 'written after the upgrade' };
const list: Step = { op: 'list', path: 'data' };
const writeTo = (file: string): Step => ({ op: 'write', path: `data/${file}`, content: LATER.content });

/** Gives the result of a step, or throws what the step threw: only the checks that rest on it are to suffer. */
type Later<T> = () => T;

function later<T>(work: Promise<T>): Promise<Later<T>> {
  return work.then(
    (result) => () => result,
    (error: unknown) => () => {
      throw error;
    },
  );
}

export interface Seen extends Versions {
  /** By a workload on the old release. */
  before: Report;
  attached: { before: string[]; after: string[] };
  /** What the driver was asked while the holder ran through the upgrade. */
  calls: DriverCall[];
  /** By the workload that held the volume through the upgrade. */
  held: Later<Report>;
  released: Later<void>;
  /** By a workload that mounted it afresh, on the new release. */
  next: Later<Report>;
}

async function observe({ volumes, workloads }: Fixtures, upgrade: Upgrade): Promise<Seen> {
  const volume = await volumes.create({ driver: 'witness' });
  const mounts = { data: volume };
  const asUser = { mounts, user: USER, fsGroup: FS_GROUP };
  succeeded(await workloads.run({ mounts, steps: { seed: { op: 'seed', path: 'data', entries } } }), 'seed');
  const before = await workloads.run({ ...asUser, steps: { list, read, write: writeTo('private/earlier.txt') } });
  succeeded(before, 'list');
  requireData(before.result('read'), 'for the next workload');
  requireWritten(before);
  // So that no call on behalf of those two comes during the upgrade.
  await volumes.released(volume);
  const holder = await workloads.submit({ ...asUser, steps: { list, read, write: writeTo(LATER.file) } });
  await holder.running();
  const attachedBefore = await volumes.attachedTo(volume);
  if (attachedBefore.length === 0) throw new Error('The volume is mounted, and no attachment of it can be seen.');
  const earlierCalls = await volumes.calls(volume);

  const versions = await upgrade();

  const calls = (await volumes.calls(volume)).slice(earlierCalls.length);
  const attached = { before: attachedBefore, after: await volumes.attachedTo(volume) };
  const held = await later(
    holder.finish().catch((error: unknown) => holder.abandon().then(() => Promise.reject(error))),
  );
  const released = await later(volumes.released(volume));
  const readLater: Step = { op: 'read', path: `data/${LATER.file}` };
  const next = await later(workloads.run({ ...asUser, steps: { list, read, readLater } }));
  return { ...versions, before, attached, calls, held, released, next };
}

const KEEPS_RUNNING = 'upgrade/workload-keeps-running';

function wasStopped(error: unknown): boolean {
  return error instanceof Failure && error.findings.some(({ key }) => key === WORKLOAD_WAS_STOPPED);
}

/** The holder's report. Without one, nothing shows that the volume was in use through the upgrade. */
function heldThroughout(seen: Seen): Report {
  try {
    return seen.held();
  } catch (error) {
    if (!wasStopped(error) || !seen.from.startsWith('1.30.') || !seen.to.startsWith('1.31.')) throw error;
    return unsupported(
      'The workload was stopped. A kubelet of 1.31 restarts every container of an older one, so that nodes must be ' +
        'drained first: https://github.com/kubernetes/kubernetes/issues/129385',
    );
  }
}

function ownerChanges({ before }: Seen, after: Report, who: string): Finding[] {
  const now = after.result('list').entries ?? {};
  const changes = Object.entries(before.result('list').entries ?? {}).flatMap(([path, was]) => {
    const is = now[path];
    // A file that is gone has no owner to compare. That is a loss of data.
    return is === undefined || ownerAndMode(is) === ownerAndMode(was) ? [] : [{ path, was, is }];
  });
  if (changes.length === 0) return [];
  const facts = {
    before: changes.map(({ path, was }) => `${path} ${ownerAndMode(was)}`).join(', '),
    seen: changes.map(({ path, is }) => `${path} ${ownerAndMode(is)}`).join(', '),
  };
  return [{ key: 'ownership-changed', summary: `After the upgrade, ${who} saw other owners or modes.`, facts }];
}

function requireListed({ before }: Seen, after: Report): void {
  const now = succeeded(after, 'list').entries ?? {};
  const gone = Object.keys(before.result('list').entries ?? {}).filter((path) => !(path in now));
  if (gone.length > 0) skip(`The owners of ${gone.join(', ')} cannot be compared: the files are gone.`);
}

const LETTING_GO = /^(ControllerUnpublish|NodeUnstage|NodeUnpublish)/;

const needs: Need[] = ['upgrade', 'witness'];

export const mountedVolume: Crossing<Seen> = {
  observe,
  rows: [
    {
      id: KEEPS_RUNNING,
      title: 'A workload that has a volume mounted runs through an upgrade in place',
      why: 'Otherwise every upgrade is an outage of every stateful workload at once.',
      fix: "Keep the agent's state across the upgrade, and do not stop its workloads with it.",
      needs,
      judge: (seen) => `It ran on ${heldThroughout(seen).node} through ${step(seen)}.`,
    },
    {
      id: 'upgrade/data-survives',
      title: 'What was written before an upgrade is there after it',
      why: 'A mount that an upgrade drops or covers looks like an empty volume, and takes writes that are then lost.',
      fix: "Keep the agent's directory, its mounts and the driver's state where they were.",
      needs,
      dependsOn: [KEEPS_RUNNING, NEW_VOLUME],
      judge(seen) {
        const held = heldThroughout(seen);
        requireData(held.result('read'), 'for the workload that ran through the upgrade');
        const next = seen.next();
        requireData(next.result('read'), 'for a new workload, after the upgrade');
        // A refused write is a matter of ownership.
        if (writeError(held, 'write') === undefined) {
          requireData(next.result('readLater'), 'for a new workload, after the upgrade', LATER.content);
        }
        return `After ${step(seen)}, the workload that had stayed and a new one both read ${FILE}.`;
      },
    },
    {
      id: 'upgrade/ownership-is-kept',
      title: "An upgrade leaves a volume's owners and modes as they were",
      why: 'A release that re-owns volumes differently locks non-root workloads out of their own data.',
      fix: "Compare the two releases' fsGroup handling, user namespaces and whatever they run over the agent's directory.",
      reference: 'https://github.com/kubernetes/kubernetes/issues/66323',
      needs,
      dependsOn: [KEEPS_RUNNING, NEW_VOLUME],
      judge(seen) {
        const held = heldThroughout(seen);
        failOn(ownerChanges(seen, held, 'the workload that ran through it'));
        requireListed(seen, held);
        requireWritten(held);
        failOn(ownerChanges(seen, seen.next(), 'a new workload'));
        requireListed(seen, seen.next());
        return `After ${step(seen)}, every owner and mode was the same, and user ${USER} could still write.`;
      },
    },
    {
      id: 'upgrade/volume-stays-attached',
      title: 'A mounted volume stays attached through an upgrade, and is released afterwards',
      why: 'A disk that is detached under a running workload corrupts its file system. One that is forgotten can never move.',
      fix: 'See that the new release reads the attachments and claims of the old one before it acts on them.',
      needs,
      dependsOn: [KEEPS_RUNNING],
      judge(seen) {
        heldThroughout(seen);
        const [before, after] = [seen.attached.before.join(', '), seen.attached.after.join(', ')];
        const lettingGo = new Set(seen.calls.map(({ method }) => method).filter((method) => LETTING_GO.test(method)));
        if (lettingGo.size > 0 || after !== before) {
          fail({
            key: 'attachment-not-kept',
            summary: 'The upgrade did not leave the attachment of a volume alone, although a workload had it mounted.',
            facts: {
              before: `attached to ${before}`,
              seen: `attached to ${after || 'no node'}`,
              ...(lettingGo.size > 0 && { calls: [...lettingGo].join(', ') }),
            },
          });
        }
        seen.released();
        return `It stayed attached to ${after} through ${step(seen)}, and the new release let go of it afterwards.`;
      },
    },
  ],
};
