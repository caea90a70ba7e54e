import { open } from 'node:fs/promises';
import { execa } from 'execa';
import { debug, since } from './debug-log.ts';
import { limitMs, limitText, type TimeoutName } from './timeouts.ts';
import { groupOf, hasTerminal } from './process-group.ts';

export interface CommandOptions {
  signal?: AbortSignal;
  env?: Record<string, string | undefined>;
  cwd?: string;
  input?: string;
  inputFile?: string;
  /** Takes the standard output. A confined program, such as a snap, may write there without a right to the path. */
  outputFile?: string;
  limit?: TimeoutName;
  /** A user's program, which may ask for a password. */
  isHook?: boolean;
}

export interface Finished {
  /** Missing when the program could not be started, or was ended. */
  exitCode: number | undefined;
  stdout: string;
  stderr: string;
  /** What went wrong, in words. Empty after a success. */
  failure: string;
}

export function lastLines(text: string, count: number): string {
  return text.trimEnd().split('\n').slice(-count).join('\n');
}

/** Runs a program to its end. Throws only the signal's reason, or that one of the files cannot be opened. */
export async function attempt(program: string, args: string[], options: CommandOptions = {}): Promise<Finished> {
  const { signal, limit, inputFile, outputFile, isHook, ...rest } = options;
  // The program reads the file itself. execa's own `inputFile` would pass every byte through this process.
  await using file = inputFile === undefined ? undefined : await open(inputFile);
  await using into = outputFile === undefined ? undefined : await open(outputFile, 'w');
  signal?.throwIfAborted();
  const detached = !(isHook && hasTerminal());
  const start = performance.now();
  const running = execa(program, args, {
    ...rest,
    ...(rest.input === undefined ? { stdin: file?.createReadStream() ?? 'ignore' } : {}),
    stdout: into?.createWriteStream() ?? 'pipe',
    detached,
    stripFinalNewline: false,
    reject: false,
  });
  using group = groupOf(running, signal, detached);
  let late: string | undefined;
  const giveUp = (name: TimeoutName): void => {
    late = `${program} ${args[0] ?? ''} did not end within ${limitText(name)}.`;
    group.end();
  };
  const timer = limit === undefined ? undefined : setTimeout(giveUp, limitMs(limit), limit);
  const result = await running.finally(() => clearTimeout(timer));
  signal?.throwIfAborted();
  const { stdout = '', stderr } = result;
  // A program that is asked to end may well exit with 0.
  const exitCode = late === undefined ? result.exitCode : undefined;
  const why = late ?? (result.failed ? result.shortMessage?.slice(0, 400) : undefined);
  const failure = why === undefined ? '' : `${why}\n${lastLines(stderr || stdout, 20)}`.trimEnd();
  const complaint = failure === '' ? '' : `\n${late ?? ''}${lastLines(stderr, 20)}`;
  debug('command', `${result.escapedCommand.slice(0, 4000)}: exit code ${exitCode} (${since(start)})${complaint}`);
  return { exitCode, stdout, stderr, failure };
}

/** The trimmed output of a program that must succeed. */
export async function output(program: string, args: string[], options?: CommandOptions): Promise<string> {
  const { stdout, failure } = await attempt(program, args, options);
  if (failure !== '') throw new Error(failure);
  return stdout.trim();
}

export async function succeeds(program: string, args: string[], options?: CommandOptions): Promise<boolean> {
  return (await attempt(program, args, options)).exitCode === 0;
}

/** Like Promise.all, but nothing is still at work when it throws, so that a clean-up misses nothing. */
export async function together<T extends readonly unknown[] | []>(
  work: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
