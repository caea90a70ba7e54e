import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { HealthMonitor } from './health-monitor.ts';

vi.mock('node:timers/promises', () => ({ setTimeout: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) }));
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const well = async () => undefined;
const refusing = () => Promise.reject(new Error('refused'));
const silent = () => new Promise(() => {});
const pass = (seconds) => vi.advanceTimersByTimeAsync(seconds * 1000);

function watching(look, outer) {
  const probe = { of: 'The API', look };
  const monitor = new HealthMonitor(outer);
  onTestFinished(() => monitor[Symbol.dispose]());
  monitor.watch(probe);
  return { probe, monitor };
}

test('trouble is seen with nobody asking', async () => {
  const { monitor } = watching(async () => 'It is dead.');
  await pass(4);
  expect(monitor.signal.reason.message).toBe('It is dead.');
});

test('a look that began before the question does not answer it', async () => {
  const { probe, monitor } = watching(() => new Promise((resolve) => setTimeout(resolve, 1000)));
  const first = monitor.trouble();
  await pass(0.5);
  probe.look = async () => 'It is dead.';
  const second = monitor.trouble();
  await pass(1);
  await first;
  expect(await second).toBe('It is dead.');
});

test.each([
  [refusing, 'The API does not answer: refused'],
  [silent, 'The API does not answer: Waited 20 s (timeouts.health) for a health probe, and got no answer.'],
])('a long silence is trouble, and holds the answer until then (%#)', async (look, words) => {
  const { monitor } = watching(look);
  const answer = vi.fn();
  void monitor.trouble().then(answer);
  await pass(39);
  expect(answer).not.toHaveBeenCalled();
  await pass(2);
  expect(answer).toHaveBeenCalledWith(words);
});

test.each([
  [5, undefined],
  [25, 'The API does not answer: refused'],
])('a silence of %i s is no trouble, and its lapse is %s', async (seconds, lapse) => {
  const { probe, monitor } = watching(refusing);
  const answer = monitor.trouble();
  await pass(seconds);
  probe.look = well;
  await pass(10);
  expect(await answer).toBeUndefined();
  expect([monitor.lapseWithin(20_000), monitor.lapseWithin(5000)]).toEqual([lapse, undefined]);
});

test('an interruption ends the wait for a silent probe', async () => {
  const interruption = new AbortController();
  const answer = watching(silent, interruption.signal).monitor.trouble();
  await pass(1);
  interruption.abort(new Error('Interrupted.'));
  await pass(1);
  expect(await answer).toBe('Interrupted.');
});
