import { expect, test } from 'vitest';
import { outcomeAndKeys } from '../../scripts/check-outcome.ts';
import { nomadOwnershipChecks } from './nomad.check.ts';

const named = (name) => nomadOwnershipChecks.find(({ id }) => id.includes(name));
const done = async () => {};
const OWNED = { uid: 1000, gid: 3000, mode: 0o770 };

function report(root, results = {}, uidMap = '0 0 4294967295') {
  const result = (step) => (step === 'list' ? { entries: { '.': root } } : (results[step] ?? {}));
  return { uid: 1000, gid: 1000, uidMap, result };
}

async function ending(name, fixtures, version = '1.11.3') {
  const stubs = { hostVolumes: { create: done }, volumes: { create: done }, ...fixtures };
  return (await outcomeAndKeys(named(name).id, stubs, version)).join(' ');
}

test.each([
  [OWNED, undefined, '1.11.3', 'passed'],
  [OWNED, 'EROFS', '1.11.3', 'failed owner-cannot-write: EROFS'],
  [OWNED, 'ENOSPC', '1.11.3', 'error'],
  [{ ...OWNED, mode: 0o750 }, undefined, '1.11.3', 'failed mkdir-made: 1000:3000 750'],
  [{ ...OWNED, mode: 0o750 }, undefined, '1.11.0', 'known-failure mkdir-made: 1000:3000 750'],
  [{ uid: 0, gid: 0, mode: 0o700 }, 'EACCES', '1.11.0', 'failed mkdir-made: 0:0 700'],
])('a mkdir volume of %j, write error %s, on %s: %s', async (root, error, version, expected) => {
  const jobs = { run: async () => report(root, { write: { error } }) };
  expect(await ending('dynamic-host-volume', { jobs }, version)).toBe(expected);
});

test('parameters that never reach the plugin are blamed on Nomad', async () => {
  const volumes = { create: done, calls: async () => [{ method: 'CreateVolume', parameters: { uid: '1000' } }] };
  expect(await ending('owner-parameters', { volumes })).toBe('failed parameters-not-passed');
});

test('a shared volume fails when a user outside its group gets in', async () => {
  const jobs = { run: async () => report({ uid: 0, gid: 3000, mode: 0o2770 }, { read: { content: 'mine' } }) };
  expect(await ending('two-users', { jobs })).toBe('failed group-does-not-decide');
});

test.each([
  ['0 0 4294967295', 'error'],
  ['0 200000 65536', 'failed remapped-user-is-the-host-user'],
])('with the uid map %s, a task that can write to both volumes ends as: %s', async (uidMap, expected) => {
  const jobs = {
    addRemappedClient: async () => ({ node: 'remapped', firstId: 200_000 }),
    run: async () => report(OWNED, {}, uidMap),
  };
  expect(await ending('remapped-user', { jobs })).toBe(expected);
});
