import { resolve } from 'node:path';
import { statsOf } from '../config/origin.ts';
import { didYouMean } from '../config/spelling.ts';
import { UsageError } from '../process/usage-error.ts';
import { messageOf } from '../process/errors.ts';

export const REPORTER_NAMES = ['html', 'list', 'github', 'blob'];

/** Playwright compiles nothing here, so it could not load a reporter in TypeScript itself. */
export async function loadReporter(file: string): Promise<Function> {
  const { createJiti } = await import('jiti');
  const exported = await createJiti(import.meta.url, { fsCache: false }).import(file, { default: true });
  if (typeof exported !== 'function') throw new Error('Its default export must be a class.');
  return exported;
}

/** Checks the values of `--reporter`, and makes the paths among them absolute. */
export async function chooseReporters(written: string[] = []): Promise<string[]> {
  const chosen = new Set<string>();
  for (const name of written) {
    if (REPORTER_NAMES.includes(name)) {
      chosen.add(name);
      continue;
    }
    const flag = `--reporter ${JSON.stringify(name)}`;
    if (!statsOf(name)?.isFile()) {
      const hint = didYouMean(
        name,
        REPORTER_NAMES,
        `Give ${REPORTER_NAMES.join(', ')} or the path of a reporter's file.`,
      );
      throw new UsageError(`${flag} is neither a reporter nor a file. ${hint}`);
    }
    await loadReporter(resolve(name)).catch((error: unknown) => {
      throw new UsageError(`${flag} does not load. ${messageOf(error).split('\nRequire stack')[0]}`);
    });
    chosen.add(resolve(name));
  }
  return [...chosen];
}
