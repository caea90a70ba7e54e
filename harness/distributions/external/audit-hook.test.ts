import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { testFolder } from '../../../scripts/test-folder.ts';
import { followAuditHook } from './audit-hook.ts';

const { path: cwd, at, read, write } = testFolder();
const where = { cwd, path: at('copy'), signal: new AbortController().signal };
const event = (auditID, time = new Date()) =>
  JSON.stringify({ auditID, stage: 'ResponseComplete', stageTimestamp: time });

test('a hook that ends is run again, and each recent event is copied once', async () => {
  const [old, first, second] = [event('old', new Date(0)), event('first'), event('second')];
  write('log', `a banner\n${old}\n${first}\n`);
  const { close } = await followAuditHook(['cat', 'log'], where);
  write('log', `${first}\n${second}\n`);
  await expect.poll(() => read('copy'), { timeout: 30_000 }).toBe(`${first}\n${second}\n`);
  await close();
});

test('a hook that fails later fails its health probe', async () => {
  write('log', `${event('first')}\n`);
  const { probe, close } = await followAuditHook(['cat', 'log'], where);
  expect(await probe.look()).toBeUndefined();
  rmSync(at('log'));
  await expect.poll(() => probe.look().catch(String), { timeout: 30_000 }).toMatch(/No such file/);
  await close();
});

test('a hook that fails says why', async () => {
  await expect(followAuditHook(['cat', 'absent'], where)).rejects.toThrow(/auditLog failed.*No such file/s);
});
