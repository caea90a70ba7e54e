import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { cachePath } from '../../dist/harness/containers/cache.js';
import { docker, dockerLines } from '../../dist/harness/containers/client.js';
import { findEngine } from '../../dist/harness/containers/discovery.js';
import { openEngine } from '../../dist/harness/containers/engine.js';

// Short, because the path of a socket may have about 100 bytes.
const root = testFolder({}, 'st-').path;

/** `held` passes when the test says so, without a look at the cluster: as a check does that waits for nothing to happen. */
const CHECKS = `
  import { existsSync, writeFileSync } from 'node:fs';
  import { setTimeout as sleep } from 'node:timers/promises';
  import { check } from 'seatrial';
  const about = (name) => ({ id: 'test/' + name, title: name, why: 'A test.', fix: 'None.', needs: [] });
  export const quick = check(about('quick'), async () => 'It was quick.');
  export const held = check(about('held'), async () => {
    writeFileSync(process.env.FOLDER + '/held-' + process.pid, '');
    while (!existsSync(process.env.FOLDER + '/go')) await sleep(50);
    return 'Nothing happened.';
  });`;
const REAL = 'attach/data-survives-a-new-workload';
const INTERRUPTED = { outcome: 'error', message: 'The run was interrupted.' };

const hasOwnEngine = (await findEngine()).found !== undefined;
const canMount = (await execa('unshare', ['--mount', 'true'], { reject: false })).exitCode === 0;
const until = (look) => expect.poll(look, { timeout: 30 * 60_000, interval: 50 }).toBeTruthy();

function textOf(path) {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** Starts a command as a shell does, at the head of a process group. `within` is a program that execs its arguments. */
function seatrial(args, { within = [], env = {}, targets = [{ name: 'one', distribution: 'nomad' }] } = {}) {
  const project = testFolder({ 'checks/test.mjs': CHECKS, 'seatrial.yaml': { targets, suites: ['checks'] } }, 'st-');
  const cwd = project.path;
  const temporary = env.TMPDIR ?? join(cwd, 'tmp');
  mkdirSync(temporary, { recursive: true });
  const ended = project.seatrial(args, {
    within,
    env: { FOLDER: cwd, TMPDIR: temporary, ...env },
    detached: true,
    forceKillAfterDelay: false,
    stdout: ['pipe', 'inherit'],
    stderr: ['pipe', 'inherit'],
  });
  let [said, over, record] = ['', false, undefined];
  ended.stdout.on('data', (text) => (said += text));
  void ended.then(() => (over = true));
  onTestFinished(() => (ended.kill(), ended.then(() => {})));

  const runs = join(env.SEATRIAL_CACHE ?? cachePath(), 'runs');
  async function reach(look) {
    await until(() => over || look());
    expect(over, 'The run ended too soon').toBe(false);
    const records = readdirSync(runs).map((name) => JSON.parse(textOf(join(runs, name, 'run.json')) || '{}'));
    return (record = records.find(({ owner }) => owner?.pid === ended.pid));
  }
  return {
    ended,
    temporary,
    /** Each gives the run's record. */
    says: (words) => reach(() => said.includes(words)),
    holds: () =>
      reach(
        () =>
          readdirSync(cwd).filter((name) => name.startsWith('held-')).length === targets.length &&
          said.match(/^passed test\/quick/gm)?.length === targets.length,
      ),
    release: () => project.write('go', ''),
    controlC: () => process.kill(-Number(ended.pid), 'SIGINT'),
    containers: async () =>
      (await dockerLines(record, ['ps', '--all', '--format', '{{.Names}}'])).filter((name) =>
        name.startsWith(record.name),
      ),
    checks(target = 'one') {
      const { checks } = project.resultsIn(`results/${target}`);
      return Object.fromEntries(checks.filter(({ leftOut }) => !leftOut).map((check) => [check.id, check]));
    },
    /** All that is left of it on this machine and in an engine that is not its own. */
    async remains() {
      const { name, privateEngine } = record;
      const isOurs = (pid) =>
        textOf(`/proc/${pid}/environ`).includes(`FOLDER=${cwd}\0`) || textOf(`/proc/${pid}/cmdline`).includes(name);
      const lists = [
        ['ps', '--all'],
        ['volume', 'ls'],
        ['network', 'ls'],
      ];
      const inEngine = privateEngine ? [] : await Promise.all(lists.map((list) => dockerLines(record, list)));
      return [
        ...(existsSync('/proc') ? readdirSync('/proc') : [])
          .filter(isOurs)
          .map((pid) => textOf(`/proc/${pid}/cmdline`)),
        ...inEngine.flat().filter((line) => line.includes(name)),
        ...(privateEngine?.cgroups ?? []).filter((path) => existsSync(path)),
        ...(privateEngine && existsSync(join(runs, name)) ? [name] : []),
        ...readdirSync(temporary).filter((entry) => entry.includes(name) || entry.includes(`-${ended.pid}-`)),
      ];
    },
  };
}

const holding = (options, ...args) => seatrial(['run', '--only', 'test', ...args], options);

async function expectEnd(run, exitCode) {
  expect((await run.ended).exitCode).toBe(exitCode);
  await expect.poll(() => run.remains(), { timeout: 10_000 }).toEqual([]);
}

function expectError(run, cause) {
  expect(run.checks()).toMatchObject({
    'test/quick': { outcome: 'passed' },
    'test/held': { outcome: 'error', message: expect.stringMatching(cause) },
  });
}

test('Ctrl-C, and again during the removal, keeps the results so far and spares a second run', async () => {
  const [first, second] = [holding(), holding({}, '--only', REAL)];
  await Promise.all([first.holds(), second.holds()]);
  first.controlC();
  await first.says('Remove the cluster');
  first.controlC();
  await expectEnd(first, 3);
  expect((await first.ended).stdout).toContain('Remove the cluster took');
  expect(first.checks()).toMatchObject({ 'test/quick': { outcome: 'passed' }, 'test/held': INTERRUPTED });

  second.release();
  await expectEnd(second, 0);
  expect(second.checks()[REAL].outcome).toBe('passed');
});

test('the next run removes what a killed one left, and SIGTERM what kind was creating', async () => {
  const env = { TMPDIR: join(root, 'shared') };
  const killed = holding({ env });
  await killed.holds();
  killed.ended.kill('SIGKILL');
  await killed.ended;
  expect(await killed.remains()).not.toEqual([]);

  const next = holding({ env, targets: [{ name: 'one', distribution: 'kind' }] });
  await next.says('Start one');
  expect(await killed.remains()).toEqual([]);
  await until(async () => (await next.containers()).some((name) => name.endsWith('-worker')));
  next.ended.kill('SIGTERM');
  await expectEnd(next, 3);
  expect(next.checks()).toMatchObject({ 'test/quick': INTERRUPTED, 'test/held': INTERRUPTED });
});

test('no check passes on a node that has died, and another target goes on', async () => {
  const targets = [
    { name: 'one', distribution: 'nomad', workers: 1 },
    { name: 'other', distribution: 'nomad', workers: 0 },
  ];
  const run = holding({ targets }, '--jobs', '2');
  const record = await run.holds();
  await docker(record, ['kill', (await run.containers()).find((name) => name.endsWith('-worker'))]);
  run.release();
  await expectEnd(run, 3);
  expectError(run, /^The node worker-1 has stopped: its container exited with code 137/);
  expect(run.checks('other')['test/held'].outcome).toBe('passed');
});

test.each([
  ['accepts and never answers', 'STOP', /^Nomad at http:\S+ does not answer/],
  ['has died and come back empty', 'KILL', /^Nomad's server has restarted and lost its state/],
])('no check passes on a server that %s', async (_, signal, cause) => {
  const run = holding({ targets: [{ name: 'one', distribution: 'nomad', workers: 0 }] });
  const record = await run.holds();
  await docker(record, ['exec', ...(await run.containers()), 'sh', '-c', `kill -${signal} "$(cat /run/agent.pid)"`]);
  run.release();
  await expectEnd(run, 3);
  expectError(run, cause);
});

test.skipIf(hasOwnEngine)('an engine that dies ends the checks that are waiting', async () => {
  const run = holding();
  const { privateEngine } = await run.holds();
  process.kill(privateEngine.keeper.pid, 'SIGKILL');
  await expectEnd(run, 3);
  expectError(run, /^The private engine at \S+ has stopped/);
});

describe.skipIf(!canMount)('a full disk', () => {
  const onTmpfs = (variable, size) => [
    'unshare',
    '--mount',
    'sh',
    '-c',
    `mount -t tmpfs -o size=${size} small "$${variable}" && exec "$@"`,
    'sh',
  ];

  test('under the temporary files ends the checks', async () => {
    const run = holding({ within: onTmpfs('TMPDIR', '32m') });
    await run.holds();
    const filler = `/proc/${run.ended.pid}/root${run.temporary}/filler`;
    expect(() => writeFileSync(filler, Buffer.alloc(32 * 2 ** 20))).toThrow('ENOSPC');
    await expectEnd(run, 3);
    expectError(run, `A disk is full: ${run.temporary}`);
  });

  test('under the cache is named', async () => {
    const SEATRIAL_CACHE = mkdtempSync(join(root, 'cache-'));
    const run = holding({ env: { SEATRIAL_CACHE }, within: onTmpfs('SEATRIAL_CACHE', '1m') });
    expect((await run.ended).exitCode).toBe(3);
    expect(run.checks()['test/held']).toMatchObject({
      outcome: 'error',
      message: expect.stringMatching(`^A disk is full: [^]*The cache is ${SEATRIAL_CACHE}`),
    });
  });
});

describe('on one DOCKER_HOST', () => {
  let engine, options;
  beforeAll(async () => {
    engine = await openEngine({ progress: { say: console.log, task: (_, work) => work() } });
    // A cache of its own, so that `clean` finds none of this machine's kept clusters.
    const SEATRIAL_CACHE = join(engine.workDirectory, 'cache');
    mkdirSync(SEATRIAL_CACHE);
    symlinkSync(cachePath('built'), join(SEATRIAL_CACHE, 'built'));
    const { privateEngine } = JSON.parse(readFileSync(join(engine.workDirectory, 'run.json'), 'utf8'));
    options = {
      env: { ...engine.address.env, DOCKER_HOST: engine.address.host, SEATRIAL_CACHE, TMPDIR: join(root, 'shared') },
      // Where the engine publishes its ports.
      within: privateEngine ? ['nsenter', `--net=/proc/${privateEngine.keeper.pid}/ns/net`] : [],
    };
  });
  afterAll(() => engine?.[Symbol.asyncDispose]());

  test('`clean` removes a killed run, and spares a live one', async () => {
    const [killed, live] = [holding(options), holding(options, '--only', REAL)];
    await Promise.all([killed.holds(), live.holds()]);
    process.kill(-Number(killed.ended.pid), 'SIGKILL');
    await killed.ended;
    expect(await killed.containers()).toHaveLength(2);
    expect((await seatrial(['clean'], options).ended).exitCode).toBe(0);
    expect(await killed.remains()).toEqual([]);

    live.release();
    await expectEnd(live, 0);
    expect(live.checks()[REAL].outcome).toBe('passed');
  });
});
