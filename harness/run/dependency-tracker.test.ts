import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DependencyTracker } from './dependency-tracker.ts';
import { decideOutcome } from './outcome.ts';
import { prerequisitesOf } from './prerequisites.ts';

const checks = [{ id: 'root' }, { id: 'middle', dependsOn: ['root'] }, { id: 'leaf', dependsOn: ['middle'] }];

function trackerOf(running, isAccepted) {
  return new DependencyTracker(
    new Map(running.map((id) => [id, prerequisitesOf(id, checks).filter((other) => running.includes(other))])),
    (observed, prerequisites) => decideOutcome({}, observed, { isAccepted, prerequisites }),
    () => {},
  );
}

function settle(outcomes, running = Object.keys(outcomes)) {
  const tracker = trackerOf(running);
  for (const [id, outcome] of Object.entries(outcomes)) tracker.add({ id, outcome, message: 'Own.', durationMs: 1 });
  const results = tracker.close('No result.');
  return Object.fromEntries(results.map(({ id, outcome, blockedBy = [] }) => [id, [outcome, ...blockedBy].join(' ')]));
}

test('failures that follow from one are skipped, and name it', () => {
  expect(settle({ leaf: 'error', middle: 'failed', root: 'failed' })).toEqual({
    root: 'failed',
    middle: 'skipped root',
    leaf: 'skipped root',
  });
});

test('a pass stands, whatever failed before it', () => {
  expect(settle({ root: 'failed', middle: 'passed' }).middle).toBe('passed');
});

test.each(['error', 'known-failure', 'unsupported', 'passed'])('a prerequisite that is %s hides no failure', (root) => {
  expect(settle({ root, middle: 'failed' }).middle).toBe('failed');
});

test('a check that is run alone gives its own verdict', () => {
  expect(settle({ leaf: 'failed' })).toEqual({ leaf: 'failed' });
});

test('a check that left no result could not tell', () => {
  expect(settle({ leaf: 'failed' }, ['root', 'leaf'])).toEqual({ root: 'error', leaf: 'failed' });
});

test('the order in which checks end changes nothing, and a failure never disappears', () => {
  const outcome = fc.constantFrom('passed', 'failed', 'error', 'skipped');
  const order = fc.shuffledSubarray(['root', 'middle', 'leaf'], { minLength: 3 });
  fc.assert(
    fc.property(fc.record({ root: outcome, middle: outcome, leaf: outcome }), order, (outcomes, ids) => {
      const settled = settle(Object.fromEntries(ids.map((id) => [id, outcomes[id]])));
      expect(settled).toEqual(settle(outcomes));
      expect(Object.values(settled).includes('failed')).toBe(Object.values(outcomes).includes('failed'));
    }),
    { seed: 1 },
  );
});

test('a failure that the baseline accepts blocks nothing', () => {
  const tracker = trackerOf(['root', 'middle', 'leaf'], ({ id }) => id === 'root');
  tracker.add({ id: 'root', outcome: 'failed', message: '' });
  expect(tracker.blocked()).toEqual([]);
  tracker.add({ id: 'middle', outcome: 'error', message: '' });
  tracker.add({ id: 'leaf', outcome: 'failed', message: '' });
  expect(tracker.close('').map(({ outcome }) => outcome)).toEqual(['known-failure', 'error', 'failed']);
});
