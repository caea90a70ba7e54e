import { execa } from 'execa';

export interface CommandOptions {
  signal?: AbortSignal;
  env?: Record<string, string | undefined>;
  cwd?: string;
  input?: string;
  inputFile?: string;
  timeout?: number;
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

/** Runs a program to its end. Throws only the signal's reason. */
export async function attempt(program: string, args: string[], options: CommandOptions = {}): Promise<Finished> {
  const { signal, ...rest } = options;
  signal?.throwIfAborted();
  const result = await execa(program, args, {
    ...rest,
    ...(rest.input === undefined && rest.inputFile === undefined ? { stdin: 'ignore' } : {}),
    cancelSignal: signal,
    forceKillAfterDelay: 2000,
    stripFinalNewline: false,
    reject: false,
  });
  signal?.throwIfAborted();
  const { exitCode, stdout, stderr } = result;
  const said = lastLines(stderr || stdout, 20);
  const failure = result.failed ? `${result.shortMessage?.slice(0, 400)}\n${said}`.trimEnd() : '';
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
