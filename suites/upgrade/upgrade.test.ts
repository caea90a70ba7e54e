import { expect, test } from 'vitest';
import { endingOf } from '../../scripts/check-outcome.ts';
import { Failure } from '../../harness/sdk/index.ts';
import { CONTENT } from '../attach/data.ts';
import { mountedVolumeChecks } from './mounted-volume.check.ts';

const failure = (key) => new Failure([{ key, summary: key }]);

const file = { uid: 1500, gid: 2000, mode: 0o644 };
const report = (changes = {}) => {
  const results = {
    list: { entries: { file } },
    read: { content: CONTENT },
    readLater: { content: 'written after the upgrade' },
    write: {},
    ...changes,
  };
  return { node: 'worker-1', result: (step) => results[step] };
};
// oxlint-disable-next-line unicorn/no-thenable -- It rejects only when a check awaits it.
const throwing = (key) => ({ then: (_, reject) => reject(failure(key)) });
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
    before: report(),
    attached: { before: ['worker-1'], after: ['worker-1'] },
    calls: [],
    held: report(),

    next: report(),
    ...changes,
  };
  expect(await Promise.all(mountedVolumeChecks.map(({ id }) => endingOf(id, { once: async () => seen })))).toEqual(
    expected,
  );
});

const kubelet = { node: 'a', user: 'system:node:a', groups: ['a', 'b'] };
const becomes = (change) => ({ nextHeartbeats: async () => [{ ...kubelet, ...change }] });
const refused = () => Promise.reject(failure('refused'));
const neverEnds = () => Promise.reject(new Error('The upgrade failed.'));

test.each([
  ['its groups come in another order', becomes({ groups: ['b', 'a'] }), P],
  ['it loses a group', becomes({ groups: ['a'] }), 'kubelet-identity-changed: other groups'],
  ['it becomes another node', becomes({ user: 'system:node:b' }), 'kubelet-identity-changed: system:node:*'],
  ['its groups are not seen', becomes({ groupsUnknown: true }), 'skipped'],
  ['it is locked out, although its node is Ready', { nextHeartbeats: refused }, 'refused'],
  ['it is locked out, so that the upgrade never ends', { nextHeartbeats: refused, upgrade: neverEnds }, 'refused'],
  ['the upgrade never ends for another reason', { upgrade: neverEnds }, 'error'],
  ['it was refused on the old release too', { ready: refused }, 'skipped'],
  ['the version stays', { upgrade: async () => ({ from: '1', to: '1' }) }, 'error'],
])(
  "a kubelet's identity, when %s",
  async (_, { upgrade = async () => ({ from: '1', to: '2' }), ...change }, expected) => {
    const kubelets = { ready: async () => [], identities: async () => [kubelet], ...becomes({}), ...change };
    expect(await endingOf('upgrade/nodes-keep-their-identity', { kubelets, upgrade })).toBe(expected);
  },
);
