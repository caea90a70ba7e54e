import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { allChecks } from '../../suites/index.ts';
import { Failure } from '../sdk/verdict.ts';
import { UsageError } from '../process/usage-error.ts';
import { loadChecks } from './load-checks.ts';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'seatrial-test-')));
afterAll(() => rmSync(root, { recursive: true }));

async function load(files) {
  const folder = mkdtempSync(join(root, 'checks-'));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return (await loadChecks([folder])).slice(allChecks.length);
}

const IMPORT = "import { check, fail, table } from 'seatrial';\n";
const info = (id, more = '') => `{ id: '${id}', title: 'T', why: 'W', fix: 'F', needs: [], ${more} }`;
const declared = (id, more = '', body = "'Seen.'") => `check(${info(id, more)}, async () => ${body})`;
const exporting = (...args) => `${IMPORT}export const one = ${declared(...args)};`;

test('finds checks in TypeScript and JavaScript, however they are exported', async () => {
  const checks = await load({
    'a.ts': `${IMPORT}import { id } from './shared/id.js';\nconst n: number = 1;\nexport const a = check({ ...${info('x/x')}, id }, async () => '');`,
    'b.mjs': `${IMPORT}export default [${declared('my/b')}];`,
    'c.cjs': `const { check } = require('seatrial');\nmodule.exports = ${declared('my/c')};`,
    'd.js': `${IMPORT}export const rows = table([${info('my/d')}, ${info('my/e')}], async () => 1, () => '');`,
    'f.mts': `${IMPORT}await null;\nexport default { f: ${declared('my/f')} };`,
    'index.ts': "export * from './a.ts';\nexport { default } from './b.mjs';",
    'shared/id.ts': "export const id = 'my/a';",
    'shared/shape.ts': 'export interface Shape {}',
    'a.test.ts': 'throw 1',
    'node_modules/x.js': 'throw 1',
    '.hidden/x.js': 'throw 1',
  });
  expect(checks.map(({ id }) => id)).toEqual(['my/a', 'my/b', 'my/c', 'my/d', 'my/e', 'my/f']);
  expect(checks[0].location).toMatchObject({ file: expect.stringMatching(/\/a\.ts$/), line: 4 });
});

test.each(['a.ts', 'a.mjs', 'a.js', 'a.cjs'])(
  '%s gets the running seatrial, not one installed beside it',
  async (file) => {
    const body = declared('my/a', '', "fail({ key: 'k', summary: 's' })");
    const [mine] = await load({
      'node_modules/seatrial/index.js': "exports.check = exports.fail = exports.table = () => 'another copy';",
      [file]: file.endsWith('.cjs')
        ? `const { check, fail } = require('seatrial');\nexports.a = ${body};`
        : `${IMPORT}export const a = ${body};`,
    });
    await expect(mine.run({})).rejects.toBeInstanceOf(Failure);
  },
);

test('a check that returns nothing passes with its title, and one that returns false does not pass', async () => {
  const [quiet, untrue] = await load({ 'a.ts': exporting('my/a', '', '{}'), 'b.ts': exporting('my/b', '', 'false') });
  await expect(quiet.run({})).resolves.toBe('T');
  await expect(untrue.run({})).rejects.toThrow('type boolean');
});

test('a script past the limit is refused by name', async () => {
  await expect(load({ 'a.js': ' '.repeat(2 ** 24 + 1) })).rejects.toThrow(/a\.js: .*larger than 16 MiB/);
});

test('a malformed finding is an error of that check alone', async () => {
  const [mine] = await load({ 'a.js': exporting('my/a', '', "fail('It broke.')") });
  await expect(mine.run({})).rejects.toThrow('{ key, summary');
});

test.each([
  [{}, /No TypeScript or JavaScript file in this folder exports a check/],
  [{ 'a.ts': 'export const n = 1;' }, /exports a check/],
  [{ 'a.ts': `${IMPORT}${declared('my/a')};` }, /a\.ts: This file exports nothing/],
  [{ 'a.ts': '\n\nexport const = ;' }, /a\.ts:3: This file of checks does not load\. .*Unexpected token/],
  [{ 'a.ts': "\nthrow new Error('Boom');" }, /a\.ts:2: .*Boom/],
  [{ 'a.ts': "import 'absent';" }, /a\.ts:1: .*Cannot find module 'absent'/],
  [{ 'a.ts': exporting('Bad Id') }, /a\.ts:2: .*area\/promise-in-words/],
  [{ 'a.js': "export const a = { id: 'my/a', run() {} };" }, /a\.js: Declare each check with check\(\)/],
  [{ 'a.js': `${IMPORT}export const a = check(${info('my/a')});` }, /a\.js:2: my\/a: run: .*must be a function/],
  [{ 'a.ts': exporting('my/a', 'title: undefined') }, /a\.ts:2: my\/a: title: This key is missing/],
  [{ 'a.ts': exporting('my/a', "needs: ['prob']") }, /a\.ts:2: my\/a: needs\[0\]: .*Did you mean probe\?/],
  [{ 'a.ts': exporting('my/a', "needs: ['nomad', 'kubernetes']") }, /No cluster is both/],
  [{ 'a.ts': exporting('my/a'), 'b.ts': exporting('my/a') }, /b\.ts:2: my\/a: This id is taken, at .*a\.ts:2/],
  [{ 'a.ts': exporting('attach/driver-registers') }, /This id is taken/],
  [{ 'a.ts': exporting('my/a', "dependsOn: ['attach/driver-register']") }, /Did you mean attach\/driver-registers\?/],
  [
    { 'a.ts': exporting('my/a', "dependsOn: ['my/b']"), 'b.ts': exporting('my/b', "dependsOn: ['my/a']") },
    /These wait for each other: my\/a, my\/b, my\/a/,
  ],
])('refuses %j', async (files, message) => {
  const error = await load(files).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(message);
});
