import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testFolder } from '../../../scripts/test-folder.ts';
import { followAuditHook } from './audit-hook.ts';

const cwd = testFolder().path;
const where = { cwd, path: join(cwd, 'copy'), signal: new AbortController().signal };
const event = (auditID, at = new Date()) => JSON.stringify({ auditID, stage: 'ResponseComplete', stageTimestamp: at });

test('a hook that ends is run again, and each recent event is copied once', async () => {
  const [old, first, second] = [event('old', new Date(0)), event('first'), event('second')];
  writeFileSync(join(cwd, 'log'), `a banner\n${old}\n${first}\n`);
  const { close } = await followAuditHook(['cat', 'log'], where);
  writeFileSync(join(cwd, 'log'), `${first}\n${second}\n`);
  await expect.poll(() => readFileSync(where.path, 'utf8'), { timeout: 30_000 }).toBe(`${first}\n${second}\n`);
  await close();
});

test('a hook that fails later fails its health probe', async () => {
  writeFileSync(join(cwd, 'log'), `${event('first')}\n`);
  const { probe, close } = await followAuditHook(['cat', 'log'], where);
  expect(await probe.look()).toBeUndefined();
  rmSync(join(cwd, 'log'));
  await expect.poll(() => probe.look().catch(String), { timeout: 30_000 }).toMatch(/No such file/);
  await close();
});

test('a hook that fails says why', async () => {
  await expect(followAuditHook(['cat', 'absent'], where)).rejects.toThrow(/auditLog failed.*No such file/s);
});
