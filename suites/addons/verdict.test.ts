import { expect, it } from 'vitest';
import { missesAServer, requireStarted } from './verdict.ts';

const workload = (name, kind, more = {}) => ({
  kind: 'Deployment',
  namespace: 'a',
  name,
  names: [`a/${name}`],
  problem: kind && { kind, key: kind, says: 'is down', seen: 'Seen.', certain: true, fix: 'Use `images`.' },
  ...more,
});

function thrownBy(workloads, addOns = []) {
  const advice = [];
  try {
    return { message: requireStarted(workloads, addOns, (text) => advice.push(text)), advice };
  } catch (error) {
    return Object.assign(error, { advice });
  }
}

it('gives each workload its own cause, and only advises on a missing registry beside them', () => {
  expect(
    thrownBy([workload('one', 'crash', { lastLines: 'panic' }), workload('two', 'taint'), workload('far', 'registry')]),
  ).toMatchObject({
    findings: [{ key: 'Deployment a/one: crash', facts: { log: 'panic' } }, { key: 'Deployment a/two: taint' }],
    advice: [expect.stringContaining('a/far')],
  });
});

it('has no verdict on an image that no registry is reached for, or on what waits for it', () => {
  expect(
    thrownBy([workload('far', 'registry'), workload('client', 'crash', { waitsFor: 'Deployment a/far' })]),
  ).toMatchObject({
    outcome: 'skipped',
    message: expect.stringContaining('`images`'),
    unstarted: ['a/far', 'a/client'],
  });
  expect(missesAServer(workload('client', 'crash', { lastLines: 'dial far: connection refused' }))).toBe(true);
  expect(missesAServer(workload('client', 'crash', { lastLines: 'unknown flag' }))).toBe(false);
});

it("does not blame the release for the host's limits", () => {
  const thrown = thrownBy([workload('proxy', 'crash', { lastLines: 'too many open files' })]);
  expect([thrown.name, thrown.message]).toEqual(['Error', expect.stringContaining('A limit of the host')]);
});

it('fails a chart whose failed hook is gone', () => {
  const addOns = [{ source: './chart', workloads: [], unfinished: 'Its hook failed.' }];
  expect(thrownBy([workload('fine')], addOns).findings).toMatchObject([{ key: 'not installed' }]);
});
