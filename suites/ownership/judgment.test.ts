import { expect, test } from 'vitest';
import { resultOf } from '../../scripts/check-outcome.ts';
import { cases } from './fsgroup-cases.ts';
import { ownership } from './index.ts';
import { kindOf, reowned } from './reowning.ts';

const { checks } = ownership;
const entry = (type, gid, mode) => ({ type, uid: 1500, gid, mode });
const SEEDED = {
  '.': entry('directory', 0, 0o755),
  file: entry('file', 2000, 0o400),
  link: entry('symlink', 2000, 0o777),
};
const POLICIES = { 'csi-policy-file': 'File', 'csi-policy-none': 'None' };

/** How the check ends on a kubelet that does `mount` to every volume of a pod that is not the seeding one. */
async function ending(name, mount, { writeError, hasFsGroup = true } = {}) {
  let made = 0;
  const fixtures = {
    volumes: {
      create: async (request = {}) => ({ name: `v${++made}`, request }),
      declared: async ({ request }) => ({ driver: 'disk', fsType: 'ext4', fsGroupPolicy: POLICIES[request.driver] }),
    },
    workloads: {
      hasFsGroup,
      run: async ({ fsGroup, user }) => ({
        uid: user,
        groups: [],
        result: (step) =>
          step === 'write' ? { error: writeError } : { entries: fsGroup || user ? mount(SEEDED) : SEEDED },
      }),
    },
  };
  const { outcome, findings, message } = await resultOf(`ownership/${name}`, fixtures);
  return findings?.[0].key ?? (outcome === 'error' ? message : outcome);
}

const untouched = (listing) => listing;

test('fsGroup sets the group, keeps the owner and adds bits', () => {
  expect(reowned(SEEDED)).toEqual({
    '.': entry('directory', 3000, 0o2775),
    file: entry('file', 3000, 0o660),
    link: entry('symlink', 3000, 0o777),
  });
});

test('no case stands twice', () => {
  expect(new Set(cases.map((one) => `${one.request.driver} ${kindOf(one)}`)).size).toBe(cases.length);
});

test.each([
  'block-volume-keeps-its-group',
  'read-only-volume-keeps-its-group',
  'on-root-mismatch-skips-a-matching-volume',
])('%s fails on a kubelet that re-owns everything', async (name) => {
  expect(await ending(name, reowned)).toMatch(/^fsgroup-applied: /);
  expect(await ending(name, untouched)).toBe('passed');
});

test('a device node that has another mode or group at the next mount was not changed by fsGroup', async () => {
  const another = (listing) => ({ ...listing, '.': entry('block', 6, 0o600) });
  expect(await ending('block-volume-keeps-its-group', another)).toBe('passed');
  expect(await ending('read-only-volume-keeps-its-group', another)).toMatch(/^fsgroup-applied: /);
});

test('the known bug of ReadWriteOncePod is only a volume that was left alone', async () => {
  const { knownBugs } = checks.find(({ id }) => id === 'ownership/single-pod-volume-gets-the-group');
  const rootOnly = (listing) => ({ ...listing, '.': reowned(listing)['.'] });
  expect(await ending('single-pod-volume-gets-the-group', untouched)).toBe(knownBugs[0].finding);
  expect(await ending('single-pod-volume-gets-the-group', rootOnly)).toMatch(/^fsgroup-applied-wrongly/);
  expect(await ending('single-pod-volume-gets-the-group', reowned)).toBe('passed');
});

test('a supplemental group must give access, and change nothing', async () => {
  const name = 'supplemental-groups-give-access-and-change-no-file';
  expect(await ending(name, reowned)).toBe('supplemental-group-changed-files');
  expect(await ending(name, untouched, { writeError: 'EACCES' })).toBe('supplemental-group-gives-no-access');
  expect(await ending(name, untouched)).toBe('passed');
});

test('a refused write is unsupported only for want of permission, on a platform with no fsGroup', async () => {
  const name = 'non-root-workload-can-write';
  expect(await ending(name, untouched, { writeError: 'EACCES', hasFsGroup: false })).toBe('unsupported');
  expect(await ending(name, untouched, { writeError: 'EROFS', hasFsGroup: false })).toMatch(/^fsgroup-not-applied/);
  expect(await ending(name, untouched, { writeError: 'EACCES' })).toMatch(/^fsgroup-not-applied/);
  expect(await ending(name, untouched, { hasFsGroup: false })).toBe('passed');
});

test.each(['ENOSPC', 'EDQUOT', 'EMFILE'])('%s is no verdict on a supplemental group', async (writeError) => {
  const name = 'supplemental-groups-give-access-and-change-no-file';
  expect(await ending(name, untouched, { writeError })).toMatch(/^A limit of the host/);
});
