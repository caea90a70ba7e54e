import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { withTimeouts } from './timeouts.ts';
import { attempt } from './command.ts';
import { identify, isRunning } from './processes.ts';

/** A shell whose child ignores SIGTERM and holds its output open. The child prints its id. */
const STUBBORN = `sh -c 'trap "" TERM; echo $$; exec sleep 600' & wait`;

const hasEnded = (pid) => expect.poll(() => identify(Number(pid)).started, { timeout: 30_000 }).toBe('ended');

const withLimit = (script, limitMs) =>
  withTimeouts({ hook: limitMs }, () => attempt('sh', ['-c', script], { limit: 'hook' }));

/** A process that leads a group, as under a terminal, and runs `script` as a command. It handles SIGINT. */
function commander(script) {
  const program = `
    const { attempt } = await import(process.argv[1]);
    process.on('SIGINT', () => console.log('interrupted'));
    console.log((await attempt('sh', ['-c', process.argv[2]])).exitCode);`;
  const args = ['--input-type=module', '-e', program, resolve('dist/harness/process/command.js'), script];
  return execa(process.execPath, args, { detached: true, reject: false });
}

/** The id of the commander's command, once that runs. */
async function commandOf({ pid }) {
  const find = async () =>
    (await execa('ps', ['-A', '-o', 'pid=,ppid=,args='])).stdout.match(`(\\d+) +${pid} sh -c : `)?.[1];
  await expect.poll(find, { timeout: 30_000 }).toBeDefined();
  return Number(await find());
}

test('a file is read as input', async () => {
  expect((await attempt('cat', [], { inputFile: 'LICENSE' })).stdout).toBe(readFileSync('LICENSE', 'utf8'));
});

test('a command that is out of time fails, and nothing of it is left', async () => {
  const { exitCode, stdout, failure } = await withLimit(STUBBORN, 2000);
  expect(exitCode).toBeUndefined();
  expect(failure).toContain('within 2 s (timeouts.hook)');
  await hasEnded(stdout);
});

test('it fails even if it then exits with 0', async () => {
  const { exitCode } = await withLimit('trap "exit 0" TERM; sleep 600 & wait', 1000);
  expect(exitCode).toBeUndefined();
});

test('an interrupted command throws the reason, although its child holds the pipes', async () => {
  const interruption = new AbortController();
  setTimeout(() => interruption.abort(new Error('enough')), 500);
  await expect(attempt('sh', ['-c', STUBBORN], { signal: interruption.signal })).rejects.toThrow('enough');
});

test('what a command leaves behind on purpose stays', async () => {
  const left = identify(Number((await attempt('sh', ['-c', 'sleep 600 >/dev/null 2>&1 & echo $!'])).stdout));
  await attempt('true', []);
  expect(left.started !== 'ended' && isRunning(left)).toBe(true);
  process.kill(left.pid);
});

test("a terminal's Ctrl-C does not reach a command", async () => {
  const parent = commander(': ; trap "exit 0" USR1; while :; do sleep 0.1; done');
  const command = await commandOf(parent);
  process.kill(-Number(parent.pid), 'SIGINT');
  await once(parent.stdout, 'data');
  process.kill(command, 'SIGUSR1');
  expect((await parent).stdout).toBe('interrupted\n0');
});

test('a command ends with a process that is killed', async () => {
  const parent = commander(': ; while :; do sleep 1; done');
  const command = await commandOf(parent);
  parent.kill('SIGKILL');
  await hasEnded(command);
});

test('at a terminal, a hook can ask there and any other command cannot', async () => {
  const PROGRAM = `
    const { attempt } = await import(process.env.MODULE);
    for (const isHook of [true, false]) console.log((await attempt('cp', ['/dev/null', '/dev/tty'], { isHook })).exitCode);`;
  const env = { PROGRAM, MODULE: resolve('dist/harness/process/command.js'), NODE: process.execPath, FORCE_COLOR: '0' };
  const command = '"$NODE" --input-type=module -e "$PROGRAM"';

  const { stdout } = await execa('script', ['--quiet', '--command', command, '/dev/null'], { env, stdin: 'ignore' });

  expect(stdout.match(/^\d/gm)).toEqual(['0', '1']);
});
