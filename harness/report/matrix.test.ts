import { describe, expect, test } from 'vitest';
import { matrixHtml } from './matrix-html.ts';
import { matrixMarkdown } from './matrix-markdown.ts';
import { buildMatrix } from './matrix.ts';
import { sharedCausesIn } from './overview.ts';
import { groupChanges } from './releases.ts';
import type { Outcome, Results } from './results.ts';
import { check, failed, notRun, notSelected, otherPlatform, run } from './samples/runs.ts';

const one = (release: string, outcome: Outcome, target = {}) => run(release, [check('a/x', outcome)], target);
const labels = (...runs: Results[]) => buildMatrix(runs).targets.map(({ label }) => label);
const changes = (...runs: Results[]) =>
  groupChanges(buildMatrix(runs).checks).map(
    ({ release, to, from, comparedWith }) => `${release}: ${to} (${from} on ${comparedWith})`,
  );

describe('columns', () => {
  test('come in order of release', () => {
    const releases = ['k3s@1.32.4-rc1+k3s1', 'k3s@1.32.4+k3s1', 'nomad@1.9.7', 'nomad@1.10.0', 'nomad@unknown'];
    const { targets } = buildMatrix(releases.toReversed().map((release) => one(release, 'passed')));
    expect(targets.map(({ distribution, version }) => `${distribution}@${version}`)).toEqual(releases);
  });

  test('of variants follow the plain releases of their distribution', () => {
    const skewed = one('kind@1.33.0', 'passed', { name: 'skewed', kubeletVersion: '1.31.0' });
    const runs = [one('nomad@1.3.0', 'passed'), skewed, one('kind@1.34.0', 'passed')];
    expect(labels(...runs)).toEqual(['kind-1.34', 'skewed', 'nomad-1.3']);
  });

  test('of one name are told apart', () => {
    const healthy = one('kind@1.34.3', 'passed');
    expect(labels(one('kind@1.34.3', 'failed', { fault: 'f' }), healthy)).toEqual(['kind-1.34', 'kind-1.34 (f)']);
    expect(labels(healthy, one('kind@1.34.1', 'passed'))).toEqual(['kind-1.34 (1.34.1)', 'kind-1.34 (1.34.3)']);
    const own = one('kind@1.34.3', 'passed', { origin: 'own' });
    expect(labels(own, healthy)).toEqual(['kind-1.34', 'kind-1.34 (own)']);
    expect(labels(healthy, healthy)).toEqual(['kind-1.34 (run 1)', 'kind-1.34 (run 2)']);
  });

  test('take the label of their run, in the order in which the runs started', () => {
    const at = (startedAt: string, label?: string, release = 'kind@1.34.3') => ({
      ...one(release, 'passed', { label }),
      startedAt,
    });
    expect(labels(at('2', 'after'), at('1', 'before'), at('3'))).toEqual(['before', 'after', 'kind-1.34']);
    expect(labels(at('1', 'rc'), at('1', 'rc', 'nomad@1.11.3'))).toEqual(['rc (kind-1.34)', 'rc (nomad-1.11)']);
    expect(labels(at('1', 'rc'), at('2', 'rc'))).toEqual(['rc (run 1)', 'rc (run 2)']);
    expect(buildMatrix([at('1', 'rc')]).targets).toMatchObject([
      { name: 'kind-1.34', description: 'target kind-1.34, kind 1.34.3' },
    ]);
  });

  test('that are missing keep the whole from conforming, and those not run do not', () => {
    expect(buildMatrix([one('kind@1.34.3', 'passed'), notRun]).verdict).toBe('conforming');
    const matrix = buildMatrix([one('kind@1.34.3', 'passed')], [{ name: 'lost', reason: 'Gone.' }]);
    expect(matrix.verdict).toBe('could not tell');
    expect(matrix.checks[0]?.cells.map(({ outcome }) => outcome)).toEqual(['passed', 'missing']);
  });
});

describe('a change of behaviour', () => {
  test('is put at the first release that showed it, past one that could not tell', () => {
    const earlier = [one('kind@1.30.0', 'known-failure'), one('kind@1.31.0', 'error')];
    const found = changes(one('kind@1.34.0', 'passed'), ...earlier, one('kind@1.32.0', 'passed'));
    expect(found).toEqual(['kind 1.32.0: passed (known-failure on kind 1.30.0)']);
  });

  test.each([
    ['a fault', [one('kind@1.34.0', 'passed', { fault: 'f' })]],
    ['another distribution', [one('nomad@1.34.0', 'passed')]],
    ['a baseline', [one('kind@1.34.0', 'known-failure')]],
    ['runs of one release that disagree', [one('kind@1.34.0', 'passed'), one('kind@1.34.0', 'failed')]],
  ])('is not claimed for %s', (_, later) => expect(changes(one('kind@1.33.0', 'failed'), ...later)).toEqual([]));

  test.each([{ upgradedFrom: '1.33.0' }, { kubeletVersion: '1.31.0' }, { origin: 'own' }, { origin: 'running' }])(
    'of a variant with %j is told against its own release, and moves no other',
    (variant) => {
      const stock = [one('kind@1.31.0', 'failed'), one('kind@1.34.3', 'passed')];
      expect(changes(...stock, one('kind@1.34.1', 'failed', { name: 'variant', ...variant }))).toEqual([
        'kind 1.34.3: passed (failed on kind 1.31.0)',
        'variant (1.34.1): failed (passed on kind 1.34.3)',
      ]);
      expect(changes(one('k3s@1.22.5', 'failed', variant), one('k3s@1.34.2', 'passed'))).toEqual([]);
    },
  );

  test("is found among a user's own builds, and on one external cluster, but not between two", () => {
    const pair = (origin: string, later: string) => [
      one('k3s@1.33.0', 'passed', { origin, name: 'old' }),
      one('k3s@1.34.0', 'failed', { origin, name: later }),
    ];
    expect(changes(...pair('own', 'new'))).toEqual(['new (1.34.0): failed (passed on old (1.33.0))']);
    expect(changes(...pair('running', 'old'))).toEqual(['old (1.34.0): failed (passed on old (1.33.0))']);
    expect(changes(...pair('running', 'new'))).toEqual([]);
  });

  test('owns up to another driver, where the check used one and no two runs share it', () => {
    const by = (release: string, outcome: Outcome, csiDriver: string) =>
      run(release, [check('a/x', outcome, { csiDriver }), check('n/y', outcome)], { csiDriver });
    const groups = (...runs: Results[]) => groupChanges(buildMatrix(runs).checks);
    const runs = [by('kind@1.33.0', 'failed', 'b'), by('kind@1.34.0', 'passed', 'a')];
    expect(groups(...runs)).toMatchObject([
      { checks: ['a/x'], driverChanged: true },
      { checks: ['n/y'], driverChanged: false },
    ]);
    expect(groups(...runs, by('kind@1.34.0', 'passed', 'b'))).toMatchObject([
      { checks: ['a/x', 'n/y'], driverChanged: false },
    ]);
  });
});

test('what stands in the way of several targets is named once', () => {
  const twins = check('a/x', 'failed', { findings: ['k', 'l'].map((key) => ({ key, summary: 'A leak.' })) });
  const runs = [run('nomad@1.3.0', [twins]), run('nomad@1.4.0', [twins]), run('nomad@1.5.0', [failed('a/x', 'm')])];
  expect(sharedCausesIn(buildMatrix(runs).targets)).toMatchObject([
    { summary: 'A leak.', targets: [{ label: 'nomad-1.3' }, { label: 'nomad-1.4' }] },
    { summary: 'About m.', targets: [{ label: 'nomad-1.5' }] },
  ]);
});

test('rows stay in their area, differences first, without checks that no target started', () => {
  const checks = (outcome: Outcome) => [
    check('a/green', 'passed'),
    check('b/green', 'passed'),
    check('b/red', 'failed'),
    check('b/changed', outcome),
    check('c/left', 'skipped', notSelected),
    check('acl/x', 'unsupported', otherPlatform),
  ];
  const matrix = buildMatrix([run('kind@1.31.0', checks('failed')), run('kind@1.32.0', checks('passed'))]);
  expect(matrix.checks.map(({ id }) => id)).toEqual(['b/changed', 'b/red', 'b/green', 'a/green']);
});

describe('matrix.md', () => {
  test('says why each cell is not green, and what was tested', () => {
    const page = matrixMarkdown(
      buildMatrix([
        run('kind@1.31.0', [check('o/write', 'passed'), failed('n/id', 'k')], { csiDriver: 'witness', fault: 'f' }),
        run('nomad@1.11.0', [
          check('o/write', 'unsupported', { message: 'Owner 0:0,\nmode 0755.' }),
          check('n/id', 'unsupported', otherPlatform),
        ]),
        notRun,
      ]),
    );
    expect(page).toContain('| kind-1.31 (f) | **✗ not conforming** | kind 1.31.0, CSI driver witness, fault f |');
    expect(page).toContain('| k3s-1.34 | · not run | k3s 1.34.2+k3s1 | No image of k3s can be had here. |');
    expect(page).toContain('| o/write | ✓ passed | ∅ unsupported (1) |\n\n1. ∅ unsupported: Owner 0:0,<br>mode 0755.');
    expect(page).toContain('| Check | kind-1.31 (f) |\n| --- | --- |\n| n/id | **✗ failed** (1) |');
  });

  const wordy = (minor: number) =>
    Array.from({ length: 150 }, (_, n) => check(`a/${n}`, 'failed', { message: `${minor} ${n} ${'é'.repeat(200)}` }));
  const fleet = (length: number) => Array.from({ length }, (_, minor) => run(`kind@1.${minor}.0`, wordy(minor)));

  test('fits a job summary, and keeps every verdict', () => {
    const page = matrixMarkdown(buildMatrix(fleet(60)));
    expect(Buffer.byteLength(page)).toBeLessThan(2 ** 20);
    expect(page).toContain('Shortened to fit');
    expect(page.match(/\*\*✗ not conforming/g)).toHaveLength(60);
    expect(page).toContain('matrix.html has 8900 more causes.');
  });

  test('matrix.html grows in step with the targets', () => {
    const size = (targets: number) => matrixHtml(buildMatrix(fleet(targets))).length;
    expect(size(20)).toBeLessThan(size(2) * 10);
  });
});

test('a control is named, and is not taken for what its release does', () => {
  const controlled = run('kind@1.34.3', [check('a/one', 'unsupported')], { control: 'single-node' });
  const plain = ['1.33.4', '1.34.3'].map((version) => run(`kind@${version}`, [check('a/one', 'passed')]));
  const { targets, checks } = buildMatrix([controlled, ...plain]);
  expect(targets.map(({ label }) => label)).toEqual(['kind-1.33', 'kind-1.34', 'kind-1.34 (single-node)']);
  expect(targets[2]).toMatchObject({ control: 'single-node', description: 'kind 1.34.3, control single-node' });
  expect(checks[0]?.changes).toEqual([]);
});
