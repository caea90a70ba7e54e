import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { ASSIGNMENT_VARIABLE, type Assignment } from './assignment.ts';
import { serveWorkers, type Command } from './channel.ts';

/**
 * Runs the checks under Playwright. Results arrive through `command`, since Playwright's own statuses cannot tell our
 * outcomes apart. Returns the end of Playwright's output, which explains a check that left no result.
 */
export async function runPlaywright(
  work: Omit<Assignment, 'socket' | 'outputDirectory'>,
  command: Command,
  signal: AbortSignal,
): Promise<string> {
  // Not in the run's own folder: the path of a socket may have about 100 characters.
  const directory = await mkdtemp(join(tmpdir(), 'seatrial-'));
  try {
    const assignment: Assignment = {
      ...work,
      socket: join(directory, 'command.sock'),
      outputDirectory: join(directory, 'output'),
    };
    const file = join(directory, 'assignment.json');
    await writeFile(file, JSON.stringify(assignment));
    using _server = await serveWorkers(assignment.socket, command);
    const cli = createRequire(import.meta.url).resolve('@playwright/test/cli');
    const config = fileURLToPath(new URL('playwright.config.js', import.meta.url));
    const { all, shortMessage } = await execa(process.execPath, [cli, 'test', '--config', config], {
      env: { [ASSIGNMENT_VARIABLE]: file, PW_DISABLE_TS_ESM: '1', FORCE_COLOR: '0' },
      stdin: 'ignore',
      all: true,
      reject: false,
      cancelSignal: signal,
      forceKillAfterDelay: 2000,
    });
    return all.slice(-4000).trim() || (shortMessage ?? '');
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}
