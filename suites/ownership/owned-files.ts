import { ownerAndMode, type Finding, type Report, type Seed, type Step } from '../../harness/sdk/index.ts';
import { CONTENT, FILE } from '../attach/data.ts';
import { USER } from './reowning.ts';

/** Anyone may read the data, so that a change of owners is not taken for its loss. */
const entries: Seed = {
  [FILE]: { type: 'file', uid: 1500, gid: 2000, mode: 0o644, content: CONTENT },
  private: { type: 'directory', uid: USER, gid: USER, mode: 0o750 },
  'private/key.txt': { type: 'file', uid: USER, gid: 2000, mode: 0o600 },
};

/** Steps on the mount `data`. */
export const seed: Step = { op: 'seed', path: 'data', entries };
export const list: Step = { op: 'list', path: 'data' };

/** Compares the step `list` of two workloads. */
export function ownerChanges(before: Report, after: Report, summary: string): Finding[] {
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
  return [{ key: 'ownership-changed', summary, facts }];
}
