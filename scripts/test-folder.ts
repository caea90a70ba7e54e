// For tests: a temporary folder, its files, and the built command run in it.
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { execa, type Options, type ResultPromise } from 'execa';
import { afterAll } from 'vitest';
import type { Results } from '../harness/report/results.ts';

const CLI = resolve('dist/harness/cli/main.js');

/** Text and bytes are written as they are, and anything else as JSON. */
type Files = Record<string, unknown>;

export interface TestFolder {
  path: string;
  at: (file: string) => string;
  /** Makes the folders above the file too, and returns its path. Text that starts with `#!` is executable. */
  write: (file: string, content: unknown) => string;
  read: (file: string) => string;
  /** The results.json in a target's folder. */
  resultsIn: (folder: string) => Results;
  /** Does not throw at an exit code. `within` is a command that execs its arguments. */
  seatrial: (args: string[], options?: Options & { within?: string[] }) => ResultPromise;
  /** Variables that name an engine that is not there: a command that needs one says so, and none is started. */
  withoutEngine: Record<string, string>;
}

// Each test file loads this module anew. As the file's first hook, this one runs last.
const made: string[] = [];
afterAll(() => made.forEach((path) => rmSync(path, { recursive: true, force: true })), 60_000);

/** A new folder with these files. It is removed after the test file's last test. */
export function testFolder(files: Files = {}, prefix = 'seatrial-test-'): TestFolder {
  const path = realpathSync(mkdtempSync(join(tmpdir(), prefix)));
  made.push(path);
  const at = (file: string): string => join(path, file);
  const read = (file: string): string => readFileSync(at(file), 'utf8');
  function write(file: string, content: unknown): string {
    const data = typeof content === 'string' || content instanceof Uint8Array ? content : JSON.stringify(content);
    mkdirSync(dirname(at(file)), { recursive: true });
    writeFileSync(at(file), data, { mode: typeof data === 'string' && data.startsWith('#!') ? 0o755 : 0o644 });
    return at(file);
  }
  for (const [file, content] of Object.entries(files)) write(file, content);
  return {
    path,
    at,
    write,
    read,
    resultsIn: (folder) => JSON.parse(read(join(folder, 'results.json'))),
    seatrial(args, { within = [], ...options } = {}) {
      const [program = '', ...rest] = [...within, process.execPath, CLI, ...args];
      return execa(program, rest, { cwd: path, reject: false, ...options });
    },
    withoutEngine: { DOCKER_HOST: `unix://${at('absent.sock')}`, SEATRIAL_CACHE: at('cache') },
  };
}
