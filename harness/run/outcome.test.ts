import { expect as playwrightExpect } from '@playwright/test';
import { expect, test } from 'vitest';
import { Failure, NoVerdict } from '../sdk/verdict.ts';
import { observationOf } from '../playwright/observation.ts';
import { decideOutcome } from './outcome.ts';

const check = {
  id: 'area/promise',
  fix: 'The general fix.',
  knownBugs: [{ platform: 'kubernetes', versions: '<1.32', finding: 'known', reference: 'https://example.com/1' }],
};
const on = (version, platform = 'kubernetes') => ({ platform, version });
const failure = (...keys) => new Failure(keys.map((key) => ({ key, summary: `${key}.` })));
const decided = (thrown, release, more) => decideOutcome(check, observationOf(check, thrown), { release, ...more });

test.each([
  ['1.31.4', ['known'], 'known-failure'],
  ['1.31.14+k3s1', ['known'], 'known-failure'],
  ['1.32.0-rc.1', ['known'], 'failed'],
  ['1.34.3', ['known'], 'failed'],
  ['1.31.4', ['other'], 'failed'],
  ['1.31.4', ['known', 'other'], 'failed'],
  ['unknown', ['known'], 'failed'],
])('on %s the findings %j are %s', (version, keys, outcome) => {
  expect(decided(failure(...keys), on(version)).outcome).toBe(outcome);
});

test("one platform's bug is no excuse for the other", () => {
  expect(decided(failure('known'), on('1.11.3', 'nomad')).outcome).toBe('failed');
});

test.each([new TypeError('a bug in the check'), new Error('ECONNREFUSED'), 'text'])(
  '%s never fails a cluster',
  (thrown) => {
    expect(decided(thrown, on('1.34.3')).outcome).toBe('error');
  },
);

test('no verdict keeps its reason', () => {
  expect(decided(new NoVerdict('unsupported', 'Seen.'), on('1.34.3'))).toEqual({
    outcome: 'unsupported',
    message: 'Seen.',
  });
});

test('a diagnosis lists the facts and the fix, and each cause once', () => {
  const finding = { key: 'k', summary: 'It broke.', facts: { who: 'me', request: 'one\ntwo' } };
  expect(decided(new Failure([finding, { ...finding, facts: {} }]), on('1.34.3')).message).toBe(
    'It broke.\nwho       me\nrequest   one\n          two\nfix       The general fix.',
  );
});

test('a failed expectation fails the check, with a key that tells it from another', () => {
  const keyOf = (seen) => {
    try {
      playwrightExpect(seen).toBe('right');
      return undefined;
    } catch (thrown) {
      const { outcome, findings } = decided(thrown, on('1.34.3'));
      expect(outcome).toBe('failed');
      return findings[0].key;
    }
  };
  expect(keyOf('seatrial-st0123abcd-1')).toBe(keyOf('seatrial-st4567cdef-2'));
  expect(keyOf('wrong')).not.toBe(keyOf('wrong in another way'));
});

test("a wait that names no fix does not get the check's", () => {
  const finding = { key: 'FailedMount: odd', summary: 'It never mounted.', facts: { waited: '20 s' } };
  expect(decided(new Failure([finding]), on('1.34.3')).message).toBe('It never mounted.\nwaited    20 s');
});

test.each([
  [failure('known'), false, 'known-failure'],
  [failure('other'), true, 'known-failure'],
  [failure('other'), false, 'skipped'],
  [new Error('No answer.'), true, 'skipped'],
  [new NoVerdict('unsupported', 'Seen.'), true, 'unsupported'],
])('a known bug and the baseline come before blocking: %s, accepted: %s, is %s', (thrown, accepts, outcome) => {
  const more = { isAccepted: () => accepts, prerequisites: [{ id: 'area/root', outcome: 'failed' }] };
  expect(decided(thrown, on('1.31.4'), more).outcome).toBe(outcome);
});

test.each([
  ['failed', failure('storage/driver-0 exits'), 'skipped'],
  ['failed', new Error('No answer.'), 'skipped'],
  ['failed', failure('storage/driver-0 exits', 'data-lost'), 'failed'],
  ['skipped', failure('storage/driver-0 has no image'), 'error'],
  ['skipped', failure('data-lost'), 'failed'],
  ['known-failure', failure('storage/driver-0 exits'), 'failed'],
])('a workload that cannot start (%s) explains only what needs it: %s is %s', (outcome, thrown, expected) => {
  const prerequisites = [{ id: 'addons/start', outcome, message: 'Why.', unstarted: ['storage/driver'] }];
  expect(decided(thrown, on('1.34.3'), { prerequisites }).outcome).toBe(expected);
});

test('the baseline is asked about a failure that is only partly a known bug', () => {
  const isAccepted = ({ findings }) => findings[0].facts.known !== undefined;
  expect(decided(failure('known', 'other'), on('1.31.4'), { isAccepted }).outcome).toBe('known-failure');
});
