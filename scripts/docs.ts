// Fills the marked places of the pages in docs/reference from the code, and writes the configuration's JSON Schema.
// With --check, only compares.
import { argv, fs, glob } from 'zx';
import { jsonSchema } from '../harness/config/json-schema.ts';
import { checkTables } from './reference/checks.ts';
import { commandTables } from './reference/commands.ts';
import { githubTables } from './reference/github.ts';
import { fill } from './reference/markdown.ts';
import { schemaTables } from './reference/schemas.ts';

const tables = { ...checkTables, ...commandTables, ...githubTables, ...schemaTables };

const files = new Map([['seatrial.schema.json', `${JSON.stringify(jsonSchema, null, 2)}\n`]]);
for (const page of await glob('docs/reference/*.md')) files.set(page, fill(await fs.readFile(page, 'utf8'), tables));

for (const [file, text] of files) {
  if (!argv.check) {
    await fs.writeFile(file, text);
  } else if ((await fs.readFile(file, 'utf8')) !== text) {
    console.error(`${file} is out of date: run \`npm run docs\`.`);
    process.exitCode = 1;
  }
}
