import { createHash } from 'node:crypto';
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { identify, thisMachine } from './processes.ts';

/** A private folder. It is removed at its disposal, or by another process if this one is killed. */
export interface OwnedFolder extends AsyncDisposable {
  readonly path: string;
}

// Short, because the path of a socket may have about 100 bytes.
const mark = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 6);

function prefixOf(pid: number): string {
  return `seatrial-${mark(thisMachine())}-${pid}-${mark(identify(pid).started)}-`;
}

const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true, maxRetries: 3 });

/** Removes the folders in `parent` whose processes, on this machine, have ended. */
export async function sweepFolders(parent: string): Promise<void> {
  for (const name of await readdir(parent).catch(() => [])) {
    const [, machine, pid] = /^seatrial-([0-9a-f]{6})-([1-9]\d*)-[0-9a-f]{6}-\w{6}$/.exec(name) ?? [];
    if (machine !== mark(thisMachine()) || name.startsWith(prefixOf(Number(pid)))) continue;
    // It may be another user's.
    await remove(join(parent, name)).catch(() => {});
  }
}

export async function ownedFolder(parent: string): Promise<OwnedFolder> {
  await sweepFolders(parent);
  const path = await mkdtemp(join(parent, prefixOf(process.pid)));
  return { path, [Symbol.asyncDispose]: () => remove(path) };
}
