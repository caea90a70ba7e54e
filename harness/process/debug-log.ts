import { AsyncLocalStorage } from 'node:async_hooks';

/** Takes one entry, which may have several lines. It redacts secrets before it stores or shows them. */
export type LogWriter = (entry: string) => void;

const ofTarget = new AsyncLocalStorage<LogWriter>();
let ofProcess: LogWriter | undefined;

/** For all that this process does outside `withDebugLog`. */
export function setDebugLog(write: LogWriter | undefined): void {
  ofProcess = write;
}

export function withDebugLog<T>(write: LogWriter, work: () => T): T {
  return ofTarget.run(write, work);
}

export function currentDebugLog(): LogWriter | undefined {
  return ofTarget.getStore() ?? ofProcess;
}

export function debug(topic: 'command' | 'request' | 'watch' | 'wait' | 'check' | 'run' | 'error', text: string): void {
  currentDebugLog()?.(`${new Date().toISOString()} ${topic.padEnd(7)} ${text.trimEnd().replaceAll('\n', '\n    ')}`);
}

/** Only stacks: an error's other properties may hold a request with its credentials. */
function stacksOf(error: unknown, depth = 0): string {
  if (!(error instanceof Error)) return String(error);
  const cause = error.cause === undefined || depth > 8 ? '' : `\nCaused by: ${stacksOf(error.cause, depth + 1)}`;
  return `${error.stack ?? error.message}${cause}`;
}

export function debugError(where: string, error: unknown): void {
  debug('error', `${where}: ${stacksOf(error)}`);
}

/** The time since `start`, which is a `performance.now()`. */
export function since(start: number): string {
  return `${Math.round(performance.now() - start)} ms`;
}
