import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { Jiti } from 'jiti';
import { allChecks } from '../../suites/index.ts';
import type { Check } from '../sdk/check.ts';
import * as seatrial from '../sdk/index.ts';
import { Origin, statsOf } from '../config/origin.ts';
import { UsageError } from '../process/usage-error.ts';
import { ownCheck, requireConsistent } from './own-check.ts';

const SCRIPT = /(?<!\.d|\.test)\.[cm]?[jt]s$/;
const MAX_SCRIPT_MIB = 16;

function scriptsIn(folder: string): string[] {
  return readdirSync(Origin.of('suites').path(folder, 'folder'), { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return scriptsIn(path);
      return SCRIPT.test(entry.name) && statsOf(path)?.isFile() ? [realpathSync(path)] : [];
    });
}

/** A verdict thrown by another copy of seatrial would not be recognised, and a second Playwright crashes the run. */
async function createLoader(): Promise<Jiti> {
  const { createJiti } = await import('jiti');
  return createJiti(import.meta.url, {
    virtualModules: { seatrial },
    alias: { '@playwright/test': createRequire(import.meta.url).resolve('@playwright/test') },
    interopDefault: false,
    fsCache: false,
  });
}

async function evaluate(loader: Jiti, file: string): Promise<unknown> {
  const loaded = loader.cache[file];
  if (loaded) return loaded.exports;
  // Left to itself, jiti hands plain JavaScript to Node, which takes whichever seatrial is installed beside it.
  const options = { filename: file, forceTranspile: true };
  if (statSync(file).size > MAX_SCRIPT_MIB * 2 ** 20) throw new Error(`It is larger than ${MAX_SCRIPT_MIB} MiB.`);
  const source = readFileSync(file, 'utf8');
  try {
    return loader.evalModule(source, options);
  } catch (error) {
    // Only then asynchronous, since that hands the file's imports to Node as well.
    if (!String(error).includes('await is only valid')) throw error;
    delete loader.cache[file];
    return loader.evalModule(source, { ...options, async: true });
  }
}

function loadFailure(file: string, error: unknown): UsageError {
  const [message = '', stack = ''] = error instanceof Error ? [error.message, error.stack] : [String(error)];
  const line =
    stack
      .split(file)
      .map((after) => /^:\d+/.exec(after)?.[0])
      .find(Boolean) ?? '';
  return new UsageError(`${file}${line}: This file of checks does not load. ${message.split('\nRequire stack')[0]}`);
}

/** A CommonJS file may export a check or a list itself, and a default export may be an object of them. */
function checksAmong(value: unknown, depth = 4): object[] {
  if (typeof value !== 'object' || value === null || depth === 0) return [];
  if ('id' in value && 'run' in value) return [value];
  return Object.values(value).flatMap((inner) => checksAmong(inner, depth - 1));
}

/** The built-in checks, then those that the scripts in the user's folders export. */
export async function loadChecks(folders: string[]): Promise<Check[]> {
  if (folders.length === 0) return allChecks;
  const loader = await createLoader();
  // By identity: an index may export a check a second time.
  const own = new Map<object, Check>();
  for (const folder of folders) {
    let count = 0;
    for (const file of scriptsIn(folder)) {
      const exported = await evaluate(loader, file).catch((error: unknown) => {
        throw loadFailure(file, error);
      });
      if (Object.keys(exported ?? {}).length === 0 && /\b(check|table)\(/.test(readFileSync(file, 'utf8'))) {
        throw new UsageError(
          `${file}: This file exports nothing, so its checks would not run. Write "export const name = check(…)".`,
        );
      }
      for (const value of checksAmong(exported)) {
        count++;
        if (!own.has(value)) own.set(value, ownCheck(value, file));
      }
    }
    if (count === 0) {
      throw new UsageError(
        `${folder}: No TypeScript or JavaScript file in this folder exports a check. Files named *.test.* are passed over.`,
      );
    }
  }
  const checks = [...allChecks, ...own.values()];
  requireConsistent(checks);
  return checks;
}
