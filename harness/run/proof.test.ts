import { expect, test } from 'vitest';
import { check, notSelected } from '../report/samples/runs.ts';
import { judgeProof } from './proof.ts';

const fault = { id: 'the-fault', breaks: ['a/own'], names: [/the account/], causes: [/^refused/] };
const healthy = [check('a/own', 'passed'), check('a/other', 'passed')];
const red = check('a/own', 'failed', { message: 'who: the account', durationMs: 7, findings: [{ key: 'refused: x' }] });
const lost = { key: 'data-lost' };
const objections = (faulty, runs = {}) => judgeProof(fault, { healthy, faulty, ...runs }).objections;

test('its checks fail for its cause, and the others stay or are blocked', () => {
  expect(objections([red, healthy[1]])).toEqual([]);
  const faulty = [red, check('a/other', 'skipped', { blockedBy: ['a/own'] })];
  expect(judgeProof(fault, { healthy, faulty })).toEqual({
    red: ['a/own'],
    blocked: ['a/other'],
    slowestMs: 7,
    objections: [],
  });
});

test.each([
  ['its check passes', [healthy[0]], /must fail with the fault/],
  ['its check could not tell', [check('a/own', 'error')], /must fail with the fault/],
  ['none of its checks ran', [check('a/own', 'skipped', notSelected)], /None of its checks ran/],
  ['the diagnosis is silent', [{ ...red, message: 'It broke.' }], /does not name/],
  ['only the rerun command names it', [{ ...red, message: 'It broke.\nrerun     the account' }], /does not name/],
  ['another cause is named', [{ ...red, findings: [...red.findings, lost] }], /unrelated cause: data-lost/],
  ['another check fails', [red, check('a/other', 'failed')], /a\/other was passed/],
  ['another check is skipped for no failure', [red, check('a/other', 'skipped')], /a\/other was passed/],
])('it is no proof when %s', (_, faulty, objection) => {
  expect(objections(faulty)).toEqual([expect.stringMatching(objection)]);
});

test('another check may lose its verdict only as the fault declares', () => {
  const exceptions = [{ checks: ['a/other'], outcome: 'skipped', reason: /two nodes/ }];
  const judged = (outcome, message) =>
    judgeProof({ ...fault, exceptions }, { healthy, faulty: [red, check('a/other', outcome, { message })] }).objections;
  expect(judged('skipped', 'It takes two nodes.')).toEqual([]);
  expect(judged('skipped', 'It needs a hook.')).toEqual([expect.stringMatching(/a\/other was passed/)]);
  expect(judged('failed', 'It takes two nodes.')).toEqual([expect.stringMatching(/a\/other was passed/)]);
});

test('its checks must pass without it: on its control, where it has one', () => {
  const unsupported = [check('a/own', 'unsupported')];
  expect(objections([red], { healthy: unsupported })).toEqual([expect.stringMatching(/must pass without the fault/)]);
  expect(objections([red], { healthy: unsupported, control: healthy })).toEqual([]);
});

test('what another fault on its cluster breaks or blocks is no objection, and all else still is', () => {
  const beside = [{ ...fault, id: 'another', breaks: ['b/own'] }];
  const theirs = check('b/own', 'failed');
  const runs = { beside, healthy: [...healthy, check('b/own', 'passed')] };
  expect(objections([red, theirs, check('a/other', 'skipped', { blockedBy: ['b/own'] })], runs)).toEqual([]);
  expect(objections([red, theirs, check('a/other', 'failed')], runs)).toEqual([expect.stringMatching(/a\/other was/)]);
  const hidden = check('a/own', 'skipped', { blockedBy: ['b/own'] });
  expect(objections([hidden, theirs], runs)).toEqual([expect.stringMatching(/must fail with the fault/)]);
});
