import { mkdirSync } from 'node:fs';
import { readInput } from './input.ts';
import { loadReporter, REPORTER_NAMES } from './user-reporters.ts';

const files = readInput().reporters.filter((name) => !REPORTER_NAMES.includes(name));
const classes = new Map(await Promise.all(files.map(async (file) => [file, await loadReporter(file)] as const)));

/** Playwright calls this with `new`, and so gets the user's reporter. */
export default function ReporterFromFile(options: { file: string; outputDir: string }): unknown {
  mkdirSync(options.outputDir, { recursive: true });
  return Reflect.construct(classes.get(options.file) ?? Object, [options]);
}
