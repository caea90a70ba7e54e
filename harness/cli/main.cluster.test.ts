import { cpSync, existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { resolveTarget } from '../config/catalogue.ts';
import { leaksUnder } from '../report/samples/leaks.ts';
import { findFault } from '../run/change-choice.ts';
import { describeFault } from './descriptions.ts';

const folder = testFolder();
const { at, read, write, resultsIn } = folder;
const seatrial = (...args) => folder.seatrial(args, { stdout: ['pipe', 'inherit'], stderr: 'inherit' });
const checkIn = (path, id) => resultsIn(path).checks.find((check) => check.id === id);

/** The name of the release that the default run took: the newest that has a source on this machine. */
const taken = (distribution) => readdirSync(at('results')).find((name) => name.startsWith(`${distribution}-`));

function attempt(look) {
  try {
    return look();
  } catch {
    return [];
  }
}

/** What a run could leave on a Linux machine. */
function traces() {
  const processes = attempt(() => readdirSync('/proc')).filter((name) => /^\d+$/.test(name));
  return [
    ...processes.flatMap((pid) => attempt(() => readlinkSync(`/proc/${pid}/ns/net`))),
    ...processes
      .flatMap((pid) => attempt(() => `${pid} ${readFileSync(`/proc/${pid}/cmdline`, 'utf8')}`))
      .filter((command) => /seatrial-[0-9a-f]{8}|port-forward-process|kubelet/.test(command)),
    ...attempt(() => readFileSync('/proc/mounts', 'utf8').split('\n')).filter((mount) => mount.includes('seatrial')),
    ...attempt(() => readdirSync('/sys/fs/cgroup', { recursive: true })).filter((path) => /seatrial-[^/]*$/.test(path)),
    ...attempt(() => readdirSync('/sys/block')).filter((name) => existsSync(`/sys/block/${name}/loop`)),
  ];
}

describe('the default run', () => {
  let before, run;
  beforeAll(async () => {
    before = traces();
    run = await seatrial('run');
  });

  test('exits 0', () => expect(run.exitCode).toBe(0));

  test('takes the newest kind, or says why it took an older one', () => {
    const older = `Taking ${taken('kind').replace('-', '@')}, the newest that has a source`;
    expect(run.stdout.includes(older)).toBe(taken('kind') !== resolveTarget('kind').name);
  });

  test('leaves no process, mount, namespace, cgroup or loop device', () => {
    expect(traces().filter((trace) => !before.includes(trace))).toEqual([]);
  });

  test.each([
    ['kind', []],
    [
      'nomad',
      [
        { id: 'attach/volume-in-use-cannot-be-deleted', outcome: 'known-failure' },
        { id: 'attach/per-alloc-host-volume-in-use-cannot-be-deleted', outcome: 'known-failure' },
        { id: 'acl/wildcard-listing-hides-other-namespaces', outcome: 'known-failure' },
      ],
    ],
  ])('runs the whole suite on %s', (distribution, known) => {
    const name = taken(distribution);
    const { target, checks } = resultsIn(`results/${name}`);
    const own = checks.filter(({ leftOut }) => leftOut === undefined);
    const expected = known.filter(({ id }) => name === 'nomad-1.11' || !id.includes('per-alloc'));
    expect(own.filter(({ outcome }) => outcome !== 'passed' && outcome !== 'unsupported')).toMatchObject(expected);
    expect(own.filter(({ outcome }) => outcome === 'unsupported').length).toBeLessThan(own.length / 10);
    expect(checkIn(`results/${name}`, 'attach/data-survives-a-new-workload')).toMatchObject({
      outcome: 'passed',
      csiDriver: target.csiDriver,
    });
    expect(['witness', 'csi-hostpath']).toContain(target.csiDriver);
    expect(read(`results/${name}/junit.xml`)).toContain('data-survives-a-new-workload');
  });

  test('runs k3s, or says why not', () => {
    const { notRun, checks } = resultsIn(`results/${taken('k3s')}`);
    expect(checks.length === 0).toBe(notRun !== undefined);
    expect(read('results/matrix.md')).toMatch(
      notRun === undefined ? /k3s-1\.\d+.*conforming/i : /k3s-1\.\d+.*not run/i,
    );
  });

  test('sees that a non-root workload can write on Kubernetes, and not on Nomad', () => {
    const id = 'ownership/non-root-workload-can-write';
    expect(checkIn(`results/${taken('kind')}`, id).outcome).toBe('passed');
    expect(checkIn(`results/${taken('nomad')}`, id)).toMatchObject({
      outcome: 'unsupported',
      message: expect.stringContaining('0:0 755'),
    });
  });
});

describe('one fault of each founding report', () => {
  // The default run is the healthy one.
  beforeAll(() => cpSync(at('results'), at('proof'), { recursive: true }));

  test.each([
    'attach-as-node',
    'fsgroup-on-every-volume',
    'shared-kubelet-user',
    'cloud-account-unbound',
    'nomad-no-prestart-chown',
  ])('%s is proven', async (fault) => {
    const only = describeFault(findFault(fault)).breaks.flatMap((id) => ['--only', id]);
    const { exitCode } = await seatrial('prove', fault, '--resume', '--out', 'proof', ...only);
    expect(JSON.parse(read('proof/proof.json'))).toMatchObject([{ id: fault, objections: [] }]);
    expect(exitCode).toBe(0);
  });

  test('a failure names who was refused what, keeps its evidence and says how to run it again', () => {
    const id = 'attach/controller-creates-the-attachment';
    const { message, evidence } = checkIn(`proof/${taken('kind')}-attach-as-node`, id);
    expect(message).toMatch(/^who +system:node:worker-1$/m);
    expect(message).toMatch(/^request +create volumeattachments\.storage\.k8s\.io \(403, \d+ times\)$/m);
    expect(message).toContain(`seatrial run ${taken('kind').replace('-', '@')} --fault attach-as-node --only ${id}`);
    expect(read(`proof/${taken('kind')}-attach-as-node/${evidence}/audit.json`)).toContain('"code": 403');
  });

  test('no result or evidence holds a token or a key', () => expect(leaksUnder(at('proof'))).toEqual([]));
});

describe('run --control', () => {
  const runWith = (control, ...args) => seatrial('run', ...args, `--control=${control}`);
  const troubled = (path) => resultsIn(path).checks.filter(({ outcome }) => ['failed', 'error'].includes(outcome));

  test('passes node identity under pod policies, with a quota of four pods', async () => {
    const quota = { metadata: { namespace: 'seatrial', name: 'small' }, spec: { hard: { pods: '4' } } };
    const objects = [
      { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'seatrial' } },
      { apiVersion: 'v1', kind: 'ResourceQuota', ...quota },
    ];
    write('quota.yaml', objects.map((object) => JSON.stringify(object)).join('\n---\n'));
    const target = { name: 'small', distribution: 'kind', manifests: ['./quota.yaml'] };
    write('small.yaml', { targets: [target] });

    const { exitCode } = await runWith('pod-policies', '--config=small.yaml', '--only=node-auth', '--out=small');

    expect(troubled('small/small')).toEqual([]);
    expect(checkIn('small/small', 'node-auth/nodes-can-manage-their-own-objects').outcome).toBe('passed');
    expect(exitCode).toBe(0);
  });

  test('reaches Nomad through an unreliable front end, and leaves nothing', async () => {
    const id = 'attach/data-survives-a-new-workload';

    const { exitCode } = await runWith('nomad-unreliable-front-end', 'nomad@1.11', `--only=${id}`, '--out=front');

    const { target, leftovers } = resultsIn('front/nomad-1.11');
    expect(checkIn('front/nomad-1.11', id).outcome).toBe('passed');
    expect(target.settings.join()).toContain('429');
    expect([exitCode, leftovers]).toEqual([0, undefined]);
  });
});

test('a release with a known bug conforms, and says so', async () => {
  const id = 'ownership/single-pod-volume-gets-the-group';
  const { exitCode } = await seatrial('run', 'kind@1.31', '--only', id, '--out', 'old');
  expect(checkIn('old/kind-1.31', id)).toMatchObject({
    outcome: 'known-failure',
    message: expect.stringContaining('127817'),
  });
  expect(exitCode).toBe(0);
});
