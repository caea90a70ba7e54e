import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { Lookout } from './health-monitor.ts';

vi.mock('node:timers/promises', () => ({ setTimeout: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) }));
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const well = async () => undefined;
const refusing = () => Promise.reject(new Error('refused'));
const silent = () => new Promise(() => {});
const pass = (seconds) => vi.advanceTimersByTimeAsync(seconds * 1000);

function watching(look, outer) {
  const sign = { of: 'The API', look };
  const lookout = new Lookout(outer);
  onTestFinished(() => lookout[Symbol.dispose]());
  lookout.watch(sign);
  return { sign, lookout };
}

test('trouble is seen with nobody asking', async () => {
  const { lookout } = watching(async () => 'It is dead.');
  await pass(4);
  expect(lookout.signal.reason.message).toBe('It is dead.');
});

test('a look that began before the question does not answer it', async () => {
  const { sign, lookout } = watching(() => new Promise((resolve) => setTimeout(resolve, 1000)));
  const first = lookout.trouble();
  await pass(0.5);
  sign.look = async () => 'It is dead.';
  const second = lookout.trouble();
  await pass(1);
  await first;
  expect(await second).toBe('It is dead.');
});

test.each([
  [refusing, 'The API does not answer: refused'],
  [silent, 'The API does not answer: Waited 20 s (timeouts.health) for a sign of life, and got no answer.'],
])('a long silence is trouble, and holds the answer until then (%#)', async (look, words) => {
  const { lookout } = watching(look);
  const answer = vi.fn();
  void lookout.trouble().then(answer);
  await pass(39);
  expect(answer).not.toHaveBeenCalled();
  await pass(2);
  expect(answer).toHaveBeenCalledWith(words);
});

test.each([
  [5, undefined],
  [25, 'The API does not answer: refused'],
])('a silence of %i s is no trouble, and its lapse is %s', async (seconds, lapse) => {
  const { sign, lookout } = watching(refusing);
  const answer = lookout.trouble();
  await pass(seconds);
  sign.look = well;
  await pass(10);
  expect(await answer).toBeUndefined();
  expect([lookout.lapseWithin(20_000), lookout.lapseWithin(5000)]).toEqual([lapse, undefined]);
});

test('an interruption ends the wait for a silent sign', async () => {
  const interruption = new AbortController();
  const answer = watching(silent, interruption.signal).lookout.trouble();
  await pass(1);
  interruption.abort(new Error('Interrupted.'));
  await pass(1);
  expect(await answer).toBe('Interrupted.');
});
