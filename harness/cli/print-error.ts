import { redact } from '../report/secrets.ts';
import { printable } from '../report/text.ts';

/** Prints to standard error. The text may quote a cluster, a command or a user's file. */
export function printError(text: string): void {
  console.error(printable(redact(text)));
}
