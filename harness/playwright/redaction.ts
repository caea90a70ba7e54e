import { isUtf8 } from 'node:buffer';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import type { TestResult, TestStep } from '@playwright/test/reporter';
import { redact } from '../report/secrets.ts';
import { printable } from '../report/text.ts';

/** Reporters print to terminals and CI logs. */
export const clean = (text: string): string => printable(redact(text));

/** Cleans every string within plain data, in place. */
export function cleanWithin(data: unknown): void {
  if (typeof data !== 'object' || data === null) return;
  for (const [key, value] of Object.entries(data)) {
    if (typeof value === 'string') Reflect.set(data, key, clean(value));
    else cleanWithin(value);
  }
}

/** An assertion's own message becomes the title of its step. */
export function cleanTitle(step: TestStep): void {
  step.title = clean(step.title);
  step.titlePath = () => [...(step.parent?.titlePath() ?? []), step.title];
}

const cleanAttachments = new WeakSet<object>();

export function cleanNewAttachments(result: TestResult): void {
  // Playwright's prompt for fixing a failed test: a file with the errors as they were, and the harness's own source.
  const prompt = result.attachments.find(({ name }) => name === 'error-context');
  if (prompt?.path !== undefined) rmSync(prompt.path, { force: true });
  result.attachments = result.attachments.filter((one) => one !== prompt);
  for (const attachment of result.attachments.filter((one) => !cleanAttachments.has(one))) {
    cleanAttachments.add(attachment);
    const { name, path, body = path !== undefined && existsSync(path) ? readFileSync(path) : undefined } = attachment;
    attachment.name = clean(name);
    if (body && isUtf8(body)) Object.assign(attachment, { path: undefined, body: Buffer.from(clean(String(body))) });
  }
}
