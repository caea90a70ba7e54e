import { writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ASSIGNMENT_VARIABLE, type Assignment } from './input.ts';
import { serveWorkers, type Command } from './channel.ts';

export interface Launch {
  /** A private folder. Its path must be short: that of a socket may have about 100 bytes. */
  directory: string;
  /** Runs Node to its end, and leaves none of its processes. */
  node: (args: string[], env: Record<string, string>) => Promise<{ stdout: string; stderr: string; failure: string }>;
}

/**
 * Runs the checks under Playwright. Results arrive through `command`, since Playwright's own statuses cannot tell our
 * outcomes apart. Returns the end of Playwright's output, which explains a check that left no result.
 */
export async function runPlaywright(
  work: Omit<Assignment, 'socket' | 'outputDirectory'>,
  command: Command,
  { directory, node }: Launch,
): Promise<string> {
  const assignment: Assignment = {
    ...work,
    socket: join(directory, 'sock'),
    outputDirectory: join(directory, 'output'),
  };
  const file = join(directory, 'assignment.json');
  await writeFile(file, JSON.stringify(assignment));
  using _server = await serveWorkers(assignment.socket, command);
  const cli = createRequire(import.meta.url).resolve('@playwright/test/cli');
  const config = fileURLToPath(new URL('playwright.config.js', import.meta.url));
  const env = { [ASSIGNMENT_VARIABLE]: file, PW_DISABLE_TS_ESM: '1', FORCE_COLOR: '0' };
  const { stdout, stderr, failure } = await node([cli, 'test', '--config', config], env);
  return `${stdout.slice(-3000)}\n${stderr.slice(-1000)}`.trim() || failure;
}
