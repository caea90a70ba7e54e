import { expect, test } from 'vitest';
import { judgeControl } from './control-proof.ts';

const control = {
  exceptions: [{ checks: ['a/joins'], outcome: 'skipped', reason: /certificate/ }],
  tookEffect: ({ settings }) => settings.length > 0,
};
const result = (id, outcome, more = {}) => ({ id, outcome, message: '', ...more });
const known = (key) => result('a/bug', 'known-failure', { findings: [{ key }] });
const healthy = [
  result('a/plain', 'passed'),
  result('a/joins', 'passed'),
  known('old'),
  result('a/own', 'skipped', { leftOut: 'not-selected' }),
];
const sound = [
  healthy[0],
  result('a/joins', 'skipped', { message: 'No certificate arrives.' }),
  known('old'),
  result('a/own', 'passed'),
];
const judged = (changed, more = {}) =>
  judgeControl(control, healthy, {
    target: { settings: ['It did.'] },
    checks: sound.map((one) => (one.id === changed?.id ? changed : one)),
    ...more,
  });

test('a control passes when it keeps every outcome but those that it declares', () => {
  expect(judged()).toEqual({ kept: ['a/plain', 'a/bug', 'a/own'], excepted: ['a/joins'], objections: [] });
});

test.each([
  ...['failed', 'error', 'skipped', 'unsupported'].map((outcome) => result('a/plain', outcome)),
  ...['failed', 'skipped'].map((outcome) => result('a/own', outcome)),
  result('a/joins', 'passed'),
  result('a/joins', 'skipped', { message: 'Another reason.' }),
  result('a/joins', 'skipped', { message: 'Blocked: certificate', blockedBy: ['a/plain'] }),
  known('another finding'),
])('it does not pass with %j', (changed) => {
  expect(judged(changed).objections).toEqual([expect.stringContaining(changed.id)]);
});

test.each([
  [{ target: {} }, /never met what is unusual/],
  [{ checks: [] }, /No check ran/],
  [{ leftovers: [{ object: 'Namespace n', reason: 'Held.' }] }, /Namespace n was left behind/],
])('nor with %j', (more, objection) => {
  expect(judged(undefined, more).objections).toEqual([expect.stringMatching(objection)]);
});
