import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { execaNode } from 'execa';
import { expect, onTestFinished, test } from 'vitest';

test('list reads the snapshot, but never one from before the last compilation', async () => {
  const cwd = mkdtempSync(join(tmpdir(), 'seatrial-snapshot-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const path of ['dist', 'package.json']) cpSync(path, join(cwd, path), { recursive: true });
  symlinkSync(resolve('node_modules'), join(cwd, 'node_modules'));
  const list = async () => (await execaNode('dist/harness/cli/main.js', ['list'], { cwd })).stdout;
  const snapshot = join(cwd, 'dist/harness/cli/descriptions.json');

  await execaNode('dist/scripts/snapshot.js', { cwd });
  writeFileSync(snapshot, readFileSync(snapshot, 'utf8').replace('"title":"', '"title":"STORED '));
  const stored = await list();
  expect(stored).toContain('STORED ');
  utimesSync(snapshot, 1, 1);
  expect(await list()).toBe(stored.replace('STORED ', ''));
});
