import { expect, test } from 'vitest';
import { unsteadyChecks } from './steadiness-verdict.ts';

const run = (...checks) => [{ target: { name: 'kind' }, checks }];
const passed = { id: 'a/one', outcome: 'passed' };
const failed = (key) => ({ id: 'a/two', outcome: 'failed', findings: [{ key }] });

test('runs that end alike are steady', () => {
  expect(unsteadyChecks([run(passed, failed('x')), run(failed('x'), passed)])).toEqual([]);
});

test('another outcome, another finding and a missing result are each named with their runs', () => {
  const series = [run(passed, failed('x')), run({ ...passed, outcome: 'error' }, failed('y')), run(passed)];
  expect(unsteadyChecks(series)).toEqual([
    'kind a/one: passed in 1, 3; error in 2',
    'kind a/two: failed (x) in 1; failed (y) in 2; no result in 3',
  ]);
});
