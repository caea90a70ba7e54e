import { expect as playwrightExpect } from '@playwright/test';
import { expect, test } from 'vitest';
import { Failure, NoVerdict } from '../sdk/verdict.ts';
import { judge } from './outcome.ts';

const check = {
  id: 'area/promise',
  fix: 'The general fix.',
  knownBugs: [{ platform: 'kubernetes', versions: '<1.32', finding: 'known', reference: 'https://example.com/1' }],
};
const on = (version, platform = 'kubernetes') => ({ platform, version });
const failure = (...keys) => new Failure(keys.map((key) => ({ key, summary: `${key}.` })));

test.each([
  ['1.31.4', ['known'], 'known-failure'],
  ['1.31.14+k3s1', ['known'], 'known-failure'],
  ['1.32.0-rc.1', ['known'], 'failed'],
  ['1.34.3', ['known'], 'failed'],
  ['1.31.4', ['other'], 'failed'],
  ['1.31.4', ['known', 'other'], 'failed'],
  ['unknown', ['known'], 'failed'],
])('on %s the findings %j are %s', (version, keys, outcome) => {
  expect(judge(check, failure(...keys), on(version)).outcome).toBe(outcome);
});

test("one platform's bug is no excuse for the other", () => {
  expect(judge(check, failure('known'), on('1.11.3', 'nomad')).outcome).toBe('failed');
});

test.each([new TypeError('a bug in the check'), new Error('ECONNREFUSED'), 'text'])(
  '%s never fails a cluster',
  (thrown) => {
    expect(judge(check, thrown, on('1.34.3')).outcome).toBe('error');
  },
);

test('no verdict keeps its reason', () => {
  expect(judge(check, new NoVerdict('unsupported', 'Seen.'), on('1.34.3'))).toEqual({
    outcome: 'unsupported',
    message: 'Seen.',
  });
});

test('a diagnosis lists the facts and the fix, and each cause once', () => {
  const finding = { key: 'k', summary: 'It broke.', facts: { who: 'me', request: 'one\ntwo' } };
  expect(judge(check, new Failure([finding, { ...finding, facts: {} }]), on('1.34.3')).message).toBe(
    'It broke.\nwho       me\nrequest   one\n          two\nfix       The general fix.',
  );
});

test('a failed expectation fails the check, with a key that tells it from another', () => {
  const keyOf = (seen) => {
    try {
      playwrightExpect(seen).toBe('right');
      return undefined;
    } catch (thrown) {
      const { outcome, findings } = judge(check, thrown, on('1.34.3'));
      expect(outcome).toBe('failed');
      return findings[0].key;
    }
  };
  expect(keyOf('seatrial-st0123abcd-1')).toBe(keyOf('seatrial-st4567cdef-2'));
  expect(keyOf('wrong')).not.toBe(keyOf('wrong in another way'));
});

test("a wait that names no fix does not get the check's", () => {
  const finding = { key: 'FailedMount: odd', summary: 'It never mounted.', facts: { waited: '20 s' } };
  expect(judge(check, new Failure([finding]), on('1.34.3')).message).toBe('It never mounted.\nwaited    20 s');
});
