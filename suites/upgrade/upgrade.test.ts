import { expect, test } from 'vitest';
import { Failure, NoVerdict } from '../../harness/sdk/index.ts';
import { CONTENT } from '../attach/data.ts';
import { acrossOneUpgrade } from './versions.ts';
import { mountedVolume } from './mounted-volume.check.ts';
import { nodeIdentity } from './node-identity.check.ts';

const failure = (key) => new Failure([{ key, summary: key }]);

async function ending(work) {
  try {
    await work();
    return 'passed';
  } catch (error) {
    if (error instanceof Failure) return error.findings[0].key;
    return error instanceof NoVerdict ? error.outcome : 'error';
  }
}

function run(observers, { to = '2', unselected = [], onUpgrade = () => {} } = {}) {
  const scenes = new Map();
  const fixtures = {
    selected: (id) => !unselected.includes(id),
    once: (scene) => scenes.get(scene) ?? scenes.set(scene, scene(fixtures)).get(scene),
    upgrade: async () => (onUpgrade(), { from: '1', to }),
  };
  const crossings = observers.map((observe, index) => ({ observe, rows: [{ id: `upgrade/${index}`, judge: String }] }));
  const checks = acrossOneUpgrade(crossings).filter(({ id }) => fixtures.selected(id));
  return Promise.all(checks.map((check) => ending(() => check.run(fixtures))));
}

const atOnce = (_, upgrade) => upgrade();

test('the upgrade waits for the slowest first half, and not for one that is left out', async () => {
  const order = [];
  const slow = async (_, upgrade) => {
    await new Promise(setImmediate);
    order.push('set up');
    await upgrade();
  };
  await run([atOnce, slow, atOnce], { unselected: ['upgrade/2'], onUpgrade: () => order.push('upgrade') });
  expect(order[0]).toBe('set up');
});

test('only what worked before can be broken by the upgrade', async () => {
  const before = () => Promise.reject(failure('old'));
  const after = (_, upgrade) => upgrade().then(() => Promise.reject(failure('new')));
  expect(await run([before, after, atOnce])).toEqual(['skipped', 'new', 'passed']);
});

test('nothing passes if the version stayed', async () => {
  expect(await run([atOnce], { to: '1' })).toEqual(['error']);
});

const file = { uid: 1500, gid: 2000, mode: 0o644 };
const report =
  (changes = {}) =>
  () => {
    const results = {
      list: { entries: { file } },
      read: { content: CONTENT },
      readLater: { content: 'written after the upgrade' },
      write: {},
      ...changes,
    };
    return { node: 'worker-1', result: (step) => results[step] };
  };
const throwing = (key) => () => {
  throw failure(key);
};
const stopped = { held: throwing('workload-was-stopped') };
const reowned = report({ list: { entries: { file: { ...file, gid: 0 } } } });
const P = 'passed';

test.each([
  [{}, [P, P, P, P]],
  [stopped, Array(4).fill('workload-was-stopped')],
  [{ ...stopped, from: '1.30.3', to: '1.31.4' }, Array(4).fill('unsupported')],
  [{ next: report({ read: { error: 'ENOENT' }, list: { entries: {} } }) }, [P, 'data-lost', 'skipped', P]],
  [{ next: report({ readLater: { error: 'ENOENT' } }) }, [P, 'data-lost', P, P]],
  [{ held: reowned }, [P, P, 'ownership-changed', P]],
  [{ next: reowned }, [P, P, 'ownership-changed', P]],
  [{ held: report({ write: { error: 'EACCES' } }) }, [P, P, 'write-refused: EACCES', P]],
  [{ calls: [{ method: 'NodePublishVolume' }] }, [P, P, P, P]],
  [{ calls: [{ method: 'ControllerUnpublishVolume' }] }, [P, P, P, 'attachment-not-kept']],
  [{ attached: { before: ['worker-1'], after: [] } }, [P, P, P, 'attachment-not-kept']],
  [{ released: throwing('detach-not-asked') }, [P, P, P, 'detach-not-asked']],
])('the workload, data, ownership and attachment are judged apart (%#)', async (changes, expected) => {
  const seen = {
    from: '1.33.4',
    to: '1.34.3',
    before: report()(),
    attached: { before: ['worker-1'], after: ['worker-1'] },
    calls: [],
    held: report(),
    released: () => {},
    next: report(),
    ...changes,
  };
  expect(await Promise.all(mountedVolume.rows.map((row) => ending(() => row.judge(seen))))).toEqual(expected);
});

test.each([
  [{ groups: ['b', 'a'] }, P],
  [{ groups: ['a'] }, 'kubelet-identity-changed: other groups'],
  [{ user: 'system:node:b' }, 'kubelet-identity-changed: system:node:*'],
])('a kubelet with %j after the upgrade: %s', async (change, expected) => {
  const kubelet = { node: 'a', user: 'system:node:a', groups: ['a', 'b'] };
  const seen = { before: [kubelet], after: [{ ...kubelet, ...change }] };
  expect(await ending(() => nodeIdentity.rows[0].judge(seen))).toBe(expected);
});
