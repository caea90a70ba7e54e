import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { CheckResult, Results } from '../report/results.ts';
import { check, failed, notRun, notSelected, otherPlatform, run } from '../report/samples/runs.ts';
import { bisectSummary } from './bisect-text.ts';
import { bisectExitCode, conclude, nextTarget } from './bisect.ts';

const RESULTS: Record<string, (id: string) => CheckResult> = {
  P: (id) => check(id, 'passed'),
  F: (id) => failed(id, 'one'),
  K: (id) => ({ ...failed(id, 'one'), outcome: 'known-failure' }),
  G: (id) => failed(id, 'one', 'two'),
  H: (id) => failed(id, 'two', 'one'),
  // It failed on one class, and could not tell of another.
  I: (id) => ({ ...failed(id, 'one'), parts: [{ name: 'slow', outcome: 'error', message: '' }] }),
  U: (id) => check(id, 'unsupported'),
  E: (id) => check(id, 'error', { message: 'The pull failed.\nrerun  seatrial run' }),
  B: (id) => check(id, 'skipped', { blockedBy: ['a/0'] }),
  N: (id) => check(id, 'skipped', notSelected),
  O: (id) => check(id, 'unsupported', otherPlatform),
};

/** Each row is a check, with a letter for each target. A `-` in the first row is a target that has no source. */
function search(...rows: string[]) {
  const names = rows[0].split('').map((_, place) => `kind-1.${place}`);
  const runs: (Results | undefined)[] = names.map(() => undefined);
  const order: number[] = [];
  for (let place = nextTarget(runs); place !== undefined; place = nextTarget(runs)) {
    expect(order).not.toContain(place);
    order.push(place);
    const absent = rows[0][place] === '-';
    const checks = absent ? [] : rows.map((row, index) => RESULTS[row[place]](`a/${index}`));
    runs[place] = { ...run(`kind@1.${place}.0`, checks), ...(absent && { notRun: notRun.notRun }) };
  }
  const conclusion = conclude(runs);
  return { ...conclusion, order, code: bisectExitCode(conclusion), text: bisectSummary(names, runs) };
}

test.each([
  ['a bug that came', ['PPPFF'], 2, 3, 0],
  ['a bug that was fixed', ['FPPPP'], 0, 1, 0],
  ['a feature that came', ['UUUUP'], 3, 4, 0],
  ['a failure that is only known on some', ['KKFFP'], 3, 4, 0],
  ['a fix, whatever the findings before it', ['FGGGP'], 3, 4, 0],
  ['other findings, where it always fails', ['FKGHG'], 1, 2, 0],
  ['the first of two changes', ['UUFFFFP'], 1, 2, 0],
  ['the earliest change of several checks', ['PPPPPPF', 'FFPPPPP'], 1, 2, 0],
  ['a failure that blocks another check', ['PPPFF', 'PPPBB'], 2, 3, 0],
  ['a change inside ends that cannot tell', ['-EPFE-'], 2, 3, 0],
  ['a change inside an end at which one check cannot tell', ['PPPP', 'EPFF'], 1, 2, 0],
  ['a change beside a target that cannot tell', ['PPEPFF'], 3, 4, 0],
  ['a range, for errors, blocked checks and no source', ['PPEB-FF'], 1, 5, 3],
  ['a range, for a check that is left out', ['PNOF'], 0, 3, 3],
  ['a range, for findings that may be incomplete', ['FIG'], 0, 2, 3],
  ['a range, if another check may have changed earlier', ['PPPF', 'PPEF'], 1, 3, 3],
])('it finds %s', (_, rows, from, to, code) => {
  expect(search(...rows)).toMatchObject({ kind: 'changed', from, to, code });
});

test.each(['PFFP', 'KPPF', 'GFFH', 'IFFG', 'UPPU'])('ends that are alike, as in %s, take two runs', (row) => {
  expect(search(row)).toMatchObject({ kind: 'unchanged', order: [0, 3], code: 1 });
});

test.each([
  [['EPPPP'], [0, 1, 4]],
  [['PPPP-'], [0, 4, 3]],
  [['E-BEE'], [0, 1, 2, 3, 4]],
  [['---'], [0, 1, 2]],
  [
    ['FFFFF', 'BBBBB'],
    [0, 4],
  ],
])('%j is not called unchanged, because an end could not tell', (rows, order) => {
  expect(search(...rows)).toMatchObject({ kind: 'could not tell', order, code: 3 });
});

test('failures without findings are not told apart by their messages', () => {
  const runs = ['1.1', '1.2'].map((minor) => run(`kind@${minor}`, [check('a/0', 'failed', { message: minor })]));
  expect(conclude(runs)).toEqual({ kind: 'unchanged' });
});

test('a search that is cut short gives the range that it has reached', () => {
  const runs = [run('kind@1.0', [RESULTS.P('a/0')]), undefined, run('kind@1.2', [RESULTS.F('a/0')])];
  expect(conclude(runs)).toMatchObject({ from: 0, to: 2 });
  expect(conclude([runs[0], undefined, undefined])).toEqual({ kind: 'could not tell' });
});

describe('for any targets', () => {
  const options = { seed: 732, numRuns: 300 };
  const halvings = (count: number) => Math.ceil(Math.log2(count - 1));
  const pairs = fc.constantFrom('PF', 'KP', 'UP', 'PU', 'FG');
  const oneChange = (count: number) =>
    fc
      .tuple(pairs, fc.integer({ min: 1, max: count - 1 }))
      .map(([[before, after], at]) => ({ at, row: before.repeat(at) + after.repeat(count - at) }));
  const counts = fc.integer({ min: 2, max: 40 });

  test('the earliest change is found in two runs and one for each halving, however many checks there are', () => {
    const changes = counts.chain((count) => fc.array(oneChange(count), { minLength: 1, maxLength: 4 }));
    const property = fc.property(changes, (all) => {
      const found = search(...all.map(({ row }) => row));
      const to = Math.min(...all.map(({ at }) => at));
      expect(found).toMatchObject({ from: to - 1, to, code: 0 });
      expect(found.order.length).toBeLessThanOrEqual(2 + halvings(all[0].row.length));
    });
    fc.assert(property, options);
  });

  test('a target that cannot tell costs one more run at most, and the range is the narrowest there is', () => {
    const withGaps = counts.chain((count) =>
      fc.tuple(oneChange(count), fc.array(fc.tuple(fc.nat(count - 1), fc.constantFrom('E', 'B', '-')))),
    );
    const property = fc.property(withGaps, ([{ at, row }, gaps]) => {
      const letters = row.split('').map((letter, place) => new Map(gaps).get(place) ?? letter);
      const telling = letters.flatMap((letter, place) => ('EB-'.includes(letter) ? [] : place));
      const [from, to] = [telling.findLast((place) => place < at), telling.find((place) => place >= at)];
      const found = search(letters.join(''));
      expect(found).toMatchObject(from === undefined || to === undefined ? { kind: 'could not tell' } : { from, to });
      expect(found.order.filter((place) => telling.includes(place)).length).toBeLessThanOrEqual(
        2 + halvings(row.length),
      );
    });
    fc.assert(property, options);
  });

  test('whatever the outcomes, the search ends, and exit code 0 means that two neighbours were seen to differ', () => {
    const meaning = (letter: string) => ({ K: 'F', H: 'G' })[letter] ?? letter;
    const rowsOf = (length: number) =>
      fc.array(fc.string({ unit: fc.constantFrom(...Object.keys(RESULTS)), minLength: length, maxLength: length }), {
        minLength: 1,
        maxLength: 3,
      });
    const property = fc.property(fc.integer({ min: 2, max: 9 }).chain(rowsOf), (rows) => {
      const found = search(...rows);
      if (found.kind !== 'changed') return;
      const { from, to, order, code } = found;
      for (let place = from; place <= to; place++) expect(order).toContain(place);
      const differs = (row: string) =>
        meaning(row[from]) !== meaning(row[to]) && !/[EBNO]/.test(`${row[from]}${row[to]}`);
      if (code === 0) expect(rows.some(differs)).toBe(true);
    });
    fc.assert(property, options);
  });
});

describe('the summary', () => {
  test('ends with the two targets and what differs, and then the changes that it did not follow', () => {
    expect(search('KKPPP', 'PPPPF', 'KKFFF').text).toMatchInlineSnapshot(`
      "Last unchanged: kind-1.1
      First changed:  kind-1.2

      kind-1.1 (kind 1.1.0) → kind-1.2 (kind 1.2.0)
        Fixed (1)
          a/0: known-failure → passed

      Other changes that these runs show. Bisect each with --only to narrow it down.
      kind-1.2 (kind 1.2.0) → kind-1.4 (kind 1.4.0)
        New failures (1)
          a/1: passed → failed
            About one."
    `);
  });

  test('names every target that may be the first, and why each could not tell', () => {
    expect(search('P-EF', 'PPEP').text).toMatchInlineSnapshot(`
      "Passed over:
        kind-1.1 was not run: No image of k3s can be had here.
        kind-1.2, for a/0, a/1
          error: The pull failed.

      Last unchanged: kind-1.0
      First changed:  could not tell which of kind-1.1, kind-1.2, kind-1.3

      kind-1.0 (kind 1.0.0) → kind-1.3 (kind 1.3.0)
        New failures (1)
          a/0: passed → failed
            About one."
    `);
  });

  test('says so when there is no answer', () => {
    expect(search('PFP').text).toBe('No change: the selected checks behave the same on kind-1.0 and kind-1.2.');
    expect(search('PPE').text).toMatch(/^Passed over:\n {2}kind-1\.2, for a\/0\n.*\n\nCould not tell: /);
  });
});
