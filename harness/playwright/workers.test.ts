import { existsSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { PREAMBLE, testProject } from '../../scripts/test-project.ts';

const settings = (timeouts) => ({
  suites: 'checks',
  targets: [{ name: 'lab', kubeconfig: 'kubeconfig', disposable: true, timeouts }],
});
const started = ({ checks }) => checks.filter(({ leftOut }) => leftOut === undefined);
const outcomes = (results) => Object.fromEntries(started(results).map(({ id, outcome }) => [id, outcome]));

const CRASHES = `${PREAMBLE}
import { appendFileSync } from 'node:fs';
const suite = (area, crash) => [
  declare(area + '/ended', async () => 'Well.'),
  declare(area + '/held', async () => fail({ key: 'k', summary: 'S.' }), { dependsOn: [area + '/crash'] }),
  declare(area + '/crash', async () => { appendFileSync('starts', area + ' '); await pause(500); await crash(); }),
];
export default [
  ...suite('my-exit', () => process.exit(7)),
  ...suite('my-loop', () => { console.log('Before the loop.'); for (;;); }),
  ...suite('my-rejection', () => { Promise.reject(new Error('Nobody awaits this.')); return pause(2000); }),
  declare('my-timer/left', async () => { setInterval(() => { if (globalThis.isLater) throw new Error('Late.'); }, 10); }),
  declare('my-last/passes', async () => { globalThis.isLater = true; await pause(); }),
];`;

test.concurrent('a crash or a hang costs only the unfinished checks of its suite, and none runs again', async () => {
  using lab = await testProject({ 'checks/mine.js': CRASHES, 'seatrial.yaml': settings({ check: '5s' }) });
  const { stdout } = await lab.run('--only=my-*/*');
  const crashed = ['my-exit', 'my-loop', 'my-rejection'];
  const ofCrashed = crashed.flatMap((area) => [
    [`${area}/ended`, 'passed'],
    [`${area}/held`, 'failed'],
    [`${area}/crash`, 'error'],
  ]);
  expect(outcomes(lab.results())).toEqual({
    ...Object.fromEntries(ofCrashed),
    'my-timer/left': 'passed',
    'my-last/passes': 'passed',
  });
  const errors = started(lab.results()).filter(({ outcome }) => outcome === 'error');
  expect(errors.map(({ message }) => message)).toEqual([
    expect.stringMatching(/^The check left no result[^]*code=7/),
    expect.stringMatching(/^The check left no result[^]*busy for 5 s \(timeouts\.check\)/),
    expect.stringMatching(/^The check left no result[^]*Nobody awaits this/),
  ]);
  expect(lab.read('starts')).toBe(`${crashed.join(' ')} `);
  expect(stdout).toContain('lab: Before the loop.');
}, 240_000);

const ENDLESS = `${PREAMBLE}
import { writeFileSync } from 'node:fs';
export default [
  declare('my/ended', async () => 'Well.'),
  declare('my/held', async () => fail({ key: 'k', summary: 'S.' }), { dependsOn: ['my/endless'] }),
  declare('my/endless', async () => { await pause(3000); writeFileSync('pid', String(process.pid)); for (;;); }),
];`;

test.concurrent('what has ended outlasts an interruption, and a busy worker does not', async () => {
  using lab = await testProject({ 'checks/mine.js': ENDLESS, 'seatrial.yaml': settings({}) });
  const running = lab.run('--only=my');
  await vi.waitUntil(() => existsSync(lab.at('pid')), 100_000);
  running.kill('SIGINT');
  await running;
  expect(outcomes(lab.results())).toEqual({ 'my/ended': 'passed', 'my/held': 'failed', 'my/endless': 'error' });
  const pid = Number(lab.read('pid'));
  await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow(), 10_000);
}, 120_000);

test.concurrent('an upgrade that fails is the error of each check that was to follow it', async () => {
  const checks = `${PREAMBLE}
    export default [declare('my/early', async () => 'Well.', { needs: ['upgrade'] }), declare('my/late', async () => 'Well.')];`;
  const targets = [
    { ...settings({}).targets[0], hooks: { upgrade: ['sh', '-c', 'echo No new release. >&2; exit 1'] } },
  ];
  using lab = await testProject({ 'checks/mine.js': checks, 'seatrial.yaml': { suites: 'checks', targets } });
  await lab.run('--only=my');
  expect(started(lab.results())).toMatchObject([
    { outcome: 'passed' },
    { outcome: 'error', message: expect.stringMatching(/^(?!The check left)[^]*No new release/) },
  ]);
}, 120_000);

test.concurrent('the upgrade waits until each check that needs it has asked or has ended, whatever --concurrency is', async () => {
  const checks = `${PREAMBLE}
    import { existsSync } from 'node:fs';
    const onTheOldRelease = async (ms) => { await pause(ms); if (existsSync('upgraded')) throw new Error('Too early.'); };
    const shared = async ({ upgrade }) => { await onTheOldRelease(1000); await upgrade(); };
    const early = (id, run) => declare(id, run, { needs: ['upgrade'] });
    export default [
      early('my/asks', async ({ upgrade }) => void (await upgrade())),
      early('my/shares', ({ once }) => once(shared)),
      early('my/shares-too', ({ once }) => once(shared)),
      early('my/ends', () => onTheOldRelease(2000)),
    ];`;
  const targets = [{ ...settings({ check: '30s' }).targets[0], hooks: { upgrade: ['touch', 'upgraded'] } }];
  using lab = await testProject({ 'checks/mine.js': checks, 'seatrial.yaml': { suites: 'checks', targets } });
  await lab.run('--only=my', '--concurrency=1');
  expect(Object.values(outcomes(lab.results()))).toEqual(Array(4).fill('passed'));
  expect(lab.results().target).toMatchObject({ version: '1.35.0', upgradedFrom: '1.34.0' });
}, 120_000);
