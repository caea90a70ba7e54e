// What a step says to GitHub's runner: commands on standard output, and the files that the environment names.
import { randomUUID } from 'node:crypto';
import { appendFile } from 'node:fs/promises';
import { UsageError } from '../../harness/process/usage-error.ts';
import { oneLine, printable } from '../../harness/report/text.ts';

export interface Annotation {
  level: 'error' | 'warning' | 'notice';
  title: string;
  message: string;
}

export function environment(name: string): string {
  const value = process.env[name];
  if (!value) throw new UsageError(`${name} is not set. This script is a step of seatrial's GitHub workflows.`);
  return value;
}

export function annotationCommand({ level, title, message }: Annotation): string {
  const escaped = (text: string, special: RegExp): string => printable(text).replaceAll(special, encodeURIComponent);
  return `::${level} title=${escaped(oneLine(title, 200), /[%:,]/g)}::${escaped(message, /[%\n]/g)}`;
}

export function annotate(...annotations: Annotation[]): void {
  for (const annotation of annotations) console.log(annotationCommand(annotation));
}

/** seatrial escapes workflow commands in what it prints. This also covers what users' own checks and hooks print. */
export async function withoutCommands<T>(work: () => Promise<T>): Promise<T> {
  const token = randomUUID();
  console.log(`::stop-commands::${token}`);
  try {
    return await work();
  } finally {
    console.log(`\n::${token}::`);
  }
}

export async function setOutputs(outputs: Record<string, string | number | boolean>): Promise<void> {
  const end = randomUUID();
  const entries = Object.entries(outputs).map(([name, value]) => `${name}<<${end}\n${value}\n${end}\n`);
  await appendFile(environment('GITHUB_OUTPUT'), entries.join(''));
}

export async function addToSummary(markdown: string): Promise<void> {
  await appendFile(environment('GITHUB_STEP_SUMMARY'), markdown);
}
