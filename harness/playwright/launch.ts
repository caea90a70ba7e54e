import { writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { attempt, type Finished } from '../process/command.ts';
import { heldSecrets } from '../report/secrets.ts';
import { serveCommand, type Command } from './channel.ts';
import { INPUT_VARIABLE, type Input } from './input.ts';

/** A user's settings for their own tests would send every target's report to one folder, and empty it first. */
const OUTPUT_VARIABLE = /^PLAYWRIGHT_(HTML_REPORT|(HTML|BLOB)_OUTPUT_)/;

/** `directory` is a private folder. Its path must be short: that of a socket may have about 100 bytes. */
export async function runPlaywright(
  work: Omit<Input, 'socket' | 'outputDirectory'>,
  command: Command,
  { directory, signal }: { directory: string; signal: AbortSignal },
): Promise<Finished> {
  const input: Input = { ...work, socket: join(directory, 'sock'), outputDirectory: join(directory, 'output') };
  const file = join(directory, 'input.json');
  await writeFile(file, JSON.stringify(input));
  using _server = await serveCommand(input.socket, command);
  const cli = createRequire(import.meta.url).resolve('@playwright/test/cli');
  const config = fileURLToPath(new URL('playwright.config.js', import.meta.url));
  const unset = Object.keys(process.env).filter((name) => OUTPUT_VARIABLE.test(name));
  const env = {
    ...Object.fromEntries(unset.map((name) => [name, undefined])),
    [INPUT_VARIABLE]: file,
    PW_DISABLE_TS_ESM: '1',
    FORCE_COLOR: '0',
    // Playwright forces colours on its workers, where Node would warn of the contradiction.
    NO_COLOR: undefined,
  };
  // The secrets go to our reporter through a pipe, so that no file holds them.
  const options = { env, signal, input: JSON.stringify(heldSecrets()) };
  return await attempt(process.execPath, [cli, 'test', '--config', config], options);
}
