import { once } from 'node:events';
import { mkdirSync, readdirSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { ownedFolder } from './owned-folder.ts';

test("a new folder takes the place of a killed process's, and of no other", async () => {
  const parent = testFolder().path;
  const foreign = ['seatrial-000000-1-000000-abcdef', 'seatrial-notes'];
  for (const name of foreign) mkdirSync(join(parent, name));
  const script = `
    const { ownedFolder } = await import(process.argv[1]);
    console.log((await ownedFolder(process.argv[2])).path);
    setInterval(() => {}, 1000);`;
  const args = ['--input-type=module', '-e', script, resolve('dist/harness/process/owned-folder.js'), parent];
  const other = execa(process.execPath, args, { reject: false });
  const theirs = basename(String(await once(other.stdout, 'data')).trim());

  await (await ownedFolder(parent))[Symbol.asyncDispose]();
  expect(readdirSync(parent).sort()).toEqual([...foreign, theirs].sort());

  other.kill('SIGKILL');
  await other;
  const { path } = await ownedFolder(parent);
  expect(readdirSync(parent).sort()).toEqual([...foreign, basename(path)].sort());
});
