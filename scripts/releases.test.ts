import { readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { baseline } from '../harness/cli/baseline.ts';
import { diff } from '../harness/cli/diff.ts';
import { matrix } from '../harness/cli/matrix.ts';
import { applyBaseline, readBaseline } from '../harness/report/baseline.ts';
import type { Matrix } from '../harness/report/matrix.ts';
import type { Results } from '../harness/report/results.ts';
import { check } from '../harness/report/samples/runs.ts';
import { readResults } from '../harness/report/search.ts';
import { verdictOf } from '../harness/report/verdict.ts';
import { publicSurface } from './public-surface.ts';
import { testFolder } from './test-folder.ts';

const releases = resolve('scripts/releases');
const first = join(releases, '0.1.0');
const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));

describe('what was released still exists', () => {
  let today: Record<string, string[]>;
  beforeAll(async () => {
    today = await publicSurface(resolve('.'), first);
  }, 300_000);

  const pinned = readdirSync(releases, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .flatMap(({ name }) =>
      Object.entries<string[]>(readJson(releases, name, 'surface.json')).map((part) => [name, ...part] as const),
    );
  test.each(pinned)('%s: %s', (_release, part, lines) => {
    expect(lines).not.toEqual([]);
    expect(lines.filter((line) => !today[part]?.includes(line))).toEqual([]);
  });
});

describe('what 0.1.0 wrote', () => {
  const out = testFolder().path;
  const log = vi.spyOn(console, 'log').mockReturnValue();
  afterAll(() => log.mockRestore());
  const folder = join(first, 'results');
  const written = (name: string): Results => readJson(folder, name, 'results.json');
  const verdicts = {
    'kind-1.34': 'conforming',
    'nomad-1.11': 'conforming',
    failing: 'not conforming',
    'no-engine': 'could not tell',
  };
  const withItsBaseline = async (results: Results) =>
    applyBaseline(results, await readBaseline(join(first, 'baseline.json')));

  test.each(Object.keys(verdicts))('%s opens with nothing dropped', async (name) => {
    expect(await readResults([join(folder, name)])).toEqual([written(name)]);
  });

  test('`matrix` shows every verdict, and every check that was started', async () => {
    expect(await matrix([folder], { out })).toBe(0);
    const { targets, checks }: Matrix = readJson(out, 'matrix.json');
    expect(Object.fromEntries(targets.map(({ name, verdict }) => [name, verdict]))).toEqual(verdicts);
    for (const [column, target] of targets.entries()) {
      const results = written(target.name);
      expect(target).toMatchObject(results.target);
      for (const { id, outcome, message } of results.checks.filter(({ leftOut }) => !leftOut)) {
        const cell = checks.find((row) => row.id === id)?.cells[column];
        expect(cell).toMatchObject({ outcome, reason: expect.stringContaining(message.trim()) });
      }
    }
  });

  test('`diff` finds the failure and the checks that it blocked', async () => {
    expect(await diff(join(folder, 'kind-1.34'), join(folder, 'failing'))).toBe(1);
    const printed = log.mock.lastCall?.[0];
    for (const { id, outcome } of written('failing').checks) {
      expect(printed.includes(`${id}: passed → ${outcome}`)).toBe(outcome !== 'passed');
    }
  });

  test('`baseline` records the same as it did', async () => {
    expect(await readBaseline(join(first, 'baseline.json'))).toEqual(readJson(first, 'baseline.json'));
    expect(await baseline([folder], { out: join(out, 'baseline.json') })).toBe(0);
    expect(readJson(out, 'baseline.json')).toEqual(readJson(first, 'baseline.json'));
  });

  test.each(['kind-1.34', 'nomad-1.11'])('its baseline leaves %s as it is, also beside a new check', async (name) => {
    const results = { ...written(name), checks: [...written(name).checks, check('new/promise', 'passed')] };
    expect(await withItsBaseline(results)).toEqual({ ...results, baseline: { covered: true, departures: [] } });
  });

  test('its baseline accepts its failure, once the checks that were blocked have passed', async () => {
    const failing = written('failing');
    expect(verdictOf(await withItsBaseline(failing))).toBe('could not tell');
    const checks = failing.checks.map((each) => (each.blockedBy ? check(each.id, 'passed') : each));
    expect(verdictOf(await withItsBaseline({ ...failing, checks }))).toBe('conforming');
  });
});
