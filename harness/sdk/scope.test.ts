import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { withTimeouts } from '../process/timeouts.ts';
import { notYet } from '../process/waiting.ts';
import { Scope, uniqueName, withoutGeneratedNames } from './scope.ts';
import { Failure } from './verdict.ts';

const never = () => notYet('it is Pending');
const atOnce = (wait) => withTimeouts({ wait: 0 }, wait);

test('a wait with no cause is an error that says what it waited for and last saw', async () => {
  const thrown = await atOnce(() => new Scope().waitFor('the pod to run', never)).catch((error) => error);
  expect(thrown).not.toBeInstanceOf(Failure);
  expect(thrown.message).toMatch(/for the pod to run; last seen: it is Pending/);
});

test('at its limit, a wait fails with what it suspects', async () => {
  const diagnose = () => [{ certain: false, finding: { key: 'k', summary: 'S.' } }];
  const thrown = await atOnce(() => new Scope().waitFor('x', never, { diagnose })).catch((error) => error);
  expect(thrown.findings).toMatchObject([{ key: 'k', facts: { waited: expect.stringContaining('it is Pending') } }]);
});

test('only a certain cause ends a wait early', async () => {
  let asked = 0;
  const diagnose = () => [{ certain: ++asked === 2, finding: { key: `asked ${asked}`, summary: 'S.' } }];
  const thrown = await new Scope().waitFor('x', never, { diagnose }).catch((error) => error);
  expect(thrown.findings).toMatchObject([{ key: 'asked 2' }]);
});

test('clean-up runs last in, first out, and goes on after a failure', async () => {
  const scope = new Scope();
  const order = [];
  scope.defer(async () => order.push('first'));
  scope.defer(() => Promise.reject(new Error('stuck')));
  scope.defer(async () => order.push('last'));
  expect(await scope.close()).toEqual(['Error: stuck']);
  expect(order).toEqual(['last', 'first']);
});

test('generated names do not reach a key', () => {
  expect(withoutGeneratedNames(`${new Scope().nextName()} ${uniqueName('role')} pvc-${crypto.randomUUID()}`)).toBe(
    'seatrial-* role-* pvc-*',
  );
});

test('lateness alone is an error at the limit, which names the limit and no fix', async () => {
  const diagnose = () => [
    { certain: true, unproven: true, finding: { key: 'k', summary: 'It never came.', fix: 'Mend.' } },
  ];
  const wait = () => new Scope().waitFor('x', never, { limit: 'volume', diagnose });
  const thrown = await withTimeouts({ volume: 1000, scale: 0.001 }, wait).catch((error) => error);
  expect(thrown).not.toBeInstanceOf(Failure);
  expect(thrown.message).toMatch(
    /It never came\. It may only be slow, so this is no verdict\. The limit is timeouts\.volume\.$/,
  );
});

test('a cause that a direct read confirms still ends the wait', async () => {
  const scope = new Scope();
  let reads = 0;
  scope.confirmBy(async () => reads++);
  const diagnose = () => [{ certain: true, finding: { key: `after ${reads} reads`, summary: 'S.' } }];
  const thrown = await atOnce(() => scope.waitFor('x', never, { diagnose })).catch((error) => error);
  expect(thrown.findings).toMatchObject([{ key: 'after 1 reads' }]);
});

test.each([undefined, null, false])('a look that returns %s is not done', async (nothing) => {
  await expect(atOnce(() => new Scope().waitFor('x', () => nothing))).rejects.toThrow('last seen: nothing');
});

test('an inner scope cleans up as its work ends, may wait while it does, and keeps its result and evidence', async () => {
  const scope = new Scope();
  let looks = 0;
  const result = await scope.scoped(async (inner) => {
    inner.attach('seen.txt', 'text');
    inner.defer(() => inner.waitFor('x', () => ++looks > 12));
    inner.defer(() => Promise.reject(new Error('stuck')));
    return 'observed';
  });
  expect([result, looks]).toEqual(['observed', 13]);
  expect([...(await scope.evidence(true))]).toEqual([['seen.txt', 'text']]);
  expect(await scope.close()).toEqual(['Error: stuck']);
});

test("an inner scope's clean-up keeps its order when the check ends before its work does", async () => {
  const scope = new Scope();
  const order = [];
  const work = scope.scoped(async (inner) => {
    inner.defer(() => order.push('volume'));
    inner.defer(() => sleep(20).then(() => order.push('pod')));
    await sleep(1);
  });
  await Promise.all([scope.close(), work]);
  expect(order).toEqual(['pod', 'volume']);
});

test('evidence that a function collects is kept only when the check has not passed', async () => {
  const scope = new Scope();
  scope.attach('always.json', { a: 1 });
  scope.attach('trouble.txt', () => 'text');
  expect([...(await scope.evidence(true)).keys()]).toEqual(['always.json']);
  expect([...(await scope.evidence(false)).values()]).toEqual(['{\n  "a": 1\n}\n', 'text']);
});
