import { expect, test } from 'vitest';
import { check, notSelected } from '../report/samples/runs.ts';
import { judgeControl } from './control-proof.ts';

const control = {
  exceptions: [{ checks: ['a/joins'], outcome: 'skipped', reason: /certificate/ }],
  tookEffect: ({ settings }) => settings.length > 0,
};
const known = (key) => check('a/bug', 'known-failure', { findings: [{ key }] });
const healthy = [
  check('a/plain', 'passed'),
  check('a/joins', 'passed'),
  known('old'),
  check('a/own', 'skipped', notSelected),
];
const sound = [
  healthy[0],
  check('a/joins', 'skipped', { message: 'No certificate arrives.' }),
  known('old'),
  check('a/own', 'passed'),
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
  ...['failed', 'error', 'skipped', 'unsupported'].map((outcome) => check('a/plain', outcome)),
  ...['failed', 'skipped'].map((outcome) => check('a/own', outcome)),
  check('a/joins', 'passed'),
  check('a/joins', 'skipped', { message: 'Another reason.' }),
  check('a/joins', 'skipped', { message: 'Blocked: certificate', blockedBy: ['a/plain'] }),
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
