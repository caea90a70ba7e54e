// The manual's script for `git bisect run`, as it is printed there.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { resolve } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { testFolder, type TestFolder } from '../../scripts/test-folder.ts';
import { check, run } from '../report/samples/runs.ts';

const [, SCRIPT] = /```sh\n(#!.*?)```/s.exec(readFileSync('docs/bisecting.md', 'utf8')) ?? [];
const [, CHECK] = /^check=(.*)/m.exec(SCRIPT) ?? [];

/** Stands in for seatrial: it leaves the results that it is given, and exits as it is told. */
const FAKE = `const { mkdirSync, writeFileSync } = require('node:fs');
const folder = process.argv.at(-1) + '/nomad-own';
mkdirSync(folder);
if (process.env.RESULTS) writeFileSync(folder + '/results.json', process.env.RESULTS);
process.exit(Number(process.env.CODE));`;

async function step({ path, at, write, withoutEngine }: TestFolder, build: string, variables = {}) {
  write('tools/make', `#!/bin/sh\n${build}`);
  const env = { ...withoutEngine, HOME: path, TMPDIR: path, PATH: `${at('tools')}:${process.env.PATH}`, ...variables };
  return execa('sh', [write('step.sh', SCRIPT)], { cwd: path, env, reject: false, all: true });
}

const faked = testFolder({ 'seatrial/dist/harness/cli/main.js': FAKE });

test.each([
  ['passed', 0, 0],
  ['failed', 1, 1],
  ['known-failure', 0, 1],
  ['unsupported', 0, 125],
  ['skipped', 3, 125],
  ['error', 3, 125],
  ['error', 2, 128],
  [undefined, 3, 128],
  [undefined, 1, 128],
] as const)("the outcome %s with seatrial's exit code %i is git's %i", async (outcome, code, expected) => {
  const results = outcome && run('nomad@1.11.3', [check('acl/other', 'passed'), check(CHECK, outcome)]);
  const { exitCode } = await step(faked, 'true', { CODE: String(code), RESULTS: JSON.stringify(results) ?? '' });
  expect(exitCode).toBe(expected);
});

test('a commit that does not build is skipped, unless the build was interrupted', async () => {
  expect(await step(faked, 'exit 2')).toMatchObject({ exitCode: 125 });
  expect(await step(faked, 'kill -TERM $PPID; exit 2')).toMatchObject({ exitCode: 130 });
});

test('the real command takes its flags, and its results have the outcome where the script looks', async () => {
  const real = testFolder();
  symlinkSync(resolve('.'), real.at('seatrial'));
  expect(await step(real, 'true')).toMatchObject({ exitCode: 128, all: expect.stringContaining('bin/nomad') });

  // Any Linux program will do, because there is no engine to run it.
  mkdirSync(real.at('bin'));
  symlinkSync(process.execPath, real.at('bin/nomad'));
  expect(await step(real, 'true')).toMatchObject({ exitCode: 125, all: expect.stringContaining('COULD NOT TELL') });
});
