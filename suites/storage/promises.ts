// The promises that the `attach` area tries on seatrial's drivers, and the `storage` area on every class and plugin.
import { fail, skip, succeeded, writeError } from '../../harness/sdk/index.ts';
import type { Finding, Fixtures, Volume, WorkloadRequest } from '../../harness/sdk/index.ts';
import { CONTENT, FILE, read, requireData, requireWritten, write } from '../attach/data.ts';
import type { Placed, Storage } from './storage.ts';

const LATER = 'written after the restart';

/** A new volume that a workload has written to. */
export async function written({ workloads }: Fixtures, storage: Storage): Promise<Placed> {
  const placed = await storage.create();
  requireWritten(await workloads.run({ ...placed.use, steps: { write } }));
  return placed;
}

/** `remains` are what `volumes.remains` found of a deleted volume. */
export function leftBehind(remains: string[]): Finding {
  return {
    key: `left-behind: ${remains.map((what) => what.replace(/ (on|of|to) \S+$/, '')).join(', ')}`,
    summary: 'A volume was reported as deleted, and part of it is still there.',
  };
}

export async function refusesWritesWhenReadOnly(fixtures: Fixtures, storage: Storage): Promise<string> {
  const { volumes, workloads } = fixtures;
  const { volume, use } = await written(fixtures, storage);
  await volumes.released(volume);

  const reader = await workloads.run({ ...use, mounts: { data: { volume, readOnly: true } }, steps: { read, write } });

  requireData(reader.result('read'), 'for a read-only workload');
  requireReadOnly(reader.result('write'));
  return `${use.user ? `User ${use.user}` : 'Root'} could read it, and its write got EROFS.`;
}

export function requireReadOnly({ error }: { error?: string | undefined }): void {
  if (error === 'EROFS') return;
  fail({
    key: 'read-only-volume-is-writable',
    summary: 'A volume that was asked for read-only is not mounted so.',
    facts: { expected: 'EROFS', seen: error ?? 'the write went through' },
  });
}

export async function isADeviceThatKeepsItsBytes({ volumes, workloads }: Fixtures, storage: Storage): Promise<string> {
  const { volume, use } = await storage.create({ block: true });
  const first = await workloads.run({
    ...use,
    steps: { list: { op: 'list', path: 'data' }, write: { op: 'write', path: 'data', content: CONTENT } },
  });
  const type = succeeded(first, 'list').entries?.['.']?.type;
  if (type !== 'block') {
    fail({ key: 'not-a-device', summary: `A block volume reached the workload as a ${type}, not as a device.` });
  }
  if (use.user && first.result('write').error === 'EACCES') {
    skip('the device belongs to root, and seatrial runs as root only on a disposable cluster.');
  }
  requireWritten(first);
  await volumes.released(volume);

  const second = await workloads.run({ ...use, steps: { read: { op: 'read', path: 'data', length: CONTENT.length } } });

  requireData(second.result('read'), 'on the device, for the next workload');
  return 'The bytes were on the device for the next workload.';
}

export async function followsItsWorkload(fixtures: Fixtures, storage: Storage): Promise<string> {
  const placed = await written(fixtures, storage);

  const second = await fixtures.workloads.run({
    ...placed.use,
    steps: { read },
    node: await storage.otherNode(placed),
  });

  requireData(second.result('read'), 'on the other node');
  return `Written on ${placed.use.node} and read on ${second.node}.`;
}

export async function isSharedAcrossNodes({ workloads }: Fixtures, storage: Storage): Promise<string> {
  const placed = await storage.create({ access: 'ReadWriteMany' });
  const one = await workloads.submit({ ...placed.use, steps: { write } });
  const other = await workloads.submit({
    ...placed.use,
    steps: { read, write },
    node: await storage.otherNode(placed),
  });
  const refusal = (await one.refusal()) ?? (await other.refusal());
  if (refusal !== undefined) {
    fail({
      key: 'multi-writer-refused',
      summary: 'A multi-writer volume was refused a second node.',
      facts: { refusal },
    });
  }

  const first = await one.finish();
  if (placed.use.user && writeError(first, 'write') === 'EACCES')
    skip('a non-root workload cannot write to a ReadWriteMany volume: see the ownership area.');
  requireWritten(first);
  const seen = await other.finish();

  requireData(seen.result('read'), 'on the other node that had the volume mounted');
  requireWritten(seen);
  return `Mounted on ${placed.use.node} and ${seen.node} at once, and written from both.`;
}

/**
 * Requires that `second` is refused while `first` runs, and runs afterwards. The last part shows that it was the volume
 * that kept it out. Returns the platform's words for the refusal.
 */
export async function takeTurns(
  { workloads }: Pick<Fixtures, 'workloads'>,
  first: Omit<WorkloadRequest, 'steps'>,
  second: Omit<WorkloadRequest, 'steps'>,
  ifAdmitted: Finding,
): Promise<string> {
  const holder = await workloads.submit({ ...first, steps: { write } });
  await holder.running();

  const rival = await workloads.submit({ ...second, steps: { write } });
  const refusal = (await rival.refusal()) ?? fail(ifAdmitted);

  requireWritten(await holder.finish());
  requireWritten(await rival.finish());
  return `Refused until the first had ended: ${refusal}`;
}

export async function refusesASecondWriter(fixtures: Fixtures, storage: Storage): Promise<string> {
  const { use } = await storage.create({ access: 'ReadWriteOncePod' });

  return takeTurns(fixtures, use, use, {
    key: 'second-writer-admitted',
    summary: 'A single-writer volume was mounted by two workloads at once.',
  });
}

/** Restarts something under a workload that holds a volume with data. The volume must go on working, and be released. */
export async function outlivesARestart(
  fixtures: Fixtures,
  storage: Storage,
  what: string,
  restart: (volume: Volume, node: string) => Promise<void>,
): Promise<string> {
  const { volumes, workloads, nodes } = fixtures;
  const { volume, use } = await written(fixtures, storage);
  const path = 'data/later.txt';
  const holder = await workloads.submit({ ...use, steps: { read, write: { op: 'write', path, content: LATER } } });
  await holder.running();

  await restart(volume, use.node ?? nodes.first);

  const seen = await holder.finish();
  requireData(seen.result('read'), `after a restart of ${what}`);
  requireWritten(seen);
  if (storage.isOurs) {
    const content = await volumes.stored(volume, 'later.txt');
    requireData({ content }, `in the driver's storage, after a restart of ${what}`, LATER);
  } else {
    const next = await workloads.run({ ...use, steps: { read: { op: 'read', path } } });
    requireData(next.result('read'), `for the next workload, after a restart of ${what}`, LATER);
  }
  await volumes.released(volume);
  return `After a restart of ${what}, the workload read ${FILE} and wrote, and the volume was released.`;
}
