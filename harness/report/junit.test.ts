import fc from 'fast-check';
import { create } from 'xmlbuilder2';
import { expect, test } from 'vitest';
import { applyBaseline, recordBaseline } from './baseline.ts';
import { junit } from './junit.ts';
import { outcomes, type Results } from './results.ts';
import { check, failed, failedWith, notRun, refused, run } from './samples/runs.ts';
import { exitCode, markRequired, overallVerdict, verdictOf } from './verdict.ts';

const parsed = (results: Results) => create(junit(results)).end({ format: 'object' });

test('each outcome has its element, and the totals add up', () => {
  const checks = [
    check('a/passed', 'passed', { durationMs: 4200, message: 'Seen.' }),
    { ...failed('a/failed', 'k'), message: 'The whole\ndiagnosis.' },
    check('a/error', 'error', { message: 'No engine.' }),
    check('a/known', 'known-failure', { message: 'A bug.' }),
    check('a/unsupported', 'unsupported', { message: 'No such thing.' }),
    check('a/skipped', 'skipped', { blockedBy: ['a/failed'] }),
  ];
  expect(parsed({ ...run('kind@1.34.3', checks), durationMs: 3000 })).toMatchObject({
    testsuites: {
      '@tests': '6',
      '@time': '3.000',
      '@failures': '1',
      '@errors': '1',
      testsuite: {
        '@name': 'kind-1.34.a',
        '@skipped': '3',
        testcase: [
          { '@name': 'a/passed', '@classname': 'kind-1.34.a', '@time': '4.200', 'system-out': 'Seen.' },
          { failure: { '@message': 'About k.', '#': 'The whole\ndiagnosis.' } },
          { error: { '@message': 'No engine.' } },
          { skipped: { '@message': 'known-failure: A bug.' } },
          { skipped: { '@message': 'unsupported: No such thing.' } },
          { skipped: { '@message': 'skipped: Blocked by a/failed.' } },
        ],
      },
    },
  });
});

test("a failure's message is the headline of its cause, and its body has YAML at the margin", () => {
  const checks = [
    failedWith('a/one', refused('csi', 'get', 'nodes')),
    failedWith('a/two', refused('csi', 'list', 'nodes')),
  ];
  const failure = {
    '@message': 'No volume was made: system:serviceaccount:storage:csi may not get or list nodes.',
    '#': expect.stringMatching(/\n---\napiVersion: /),
  };
  expect(parsed(run('kind@1.34.3', checks, { label: 'rc1' }))).toMatchObject({
    testsuites: { '@name': 'seatrial kind-1.34 (rc1)', testsuite: { testcase: [{ failure }, { failure }] } },
  });
});

test('mismatches with the baseline are not green', () => {
  const baseline = recordBaseline([run('kind@1.34.1', [failed('a/fixed', 'k'), check('a/gone', 'passed')])]);
  const results = applyBaseline(run('kind@1.34.3', [check('a/fixed', 'passed')]), baseline);
  expect(parsed(results)).toMatchObject({ testsuites: { '@tests': '3', '@failures': '1', '@errors': '1' } });
});

test('a target that was not run says why', () => {
  expect(junit(notRun, { verdict: 'conforming', exitCode: 0 })).toContain(
    '<skipped message="not run: No image of k3s can be had here."/>',
  );
  expect(junit(notRun)).toContain('<error message="not run: No image of k3s can be had here.">');
});

test('a run in which no check ran is not green', () => {
  expect(junit(run('kind@1.34.3', [check('a/one', 'skipped')]))).toContain(
    '<error message="no check ran: 1 skipped.">',
  );
});

test("a run's files are all green exactly when it exits 0, and hold a failure exactly when it exits 1", () => {
  const ids = ['a/one', 'a/two', 'gate/three'];
  const anyCheck = fc
    .record({
      id: fc.constantFrom(...ids),
      outcome: fc.constantFrom(...outcomes, 'passed', 'skipped', 'skipped'),
      message: fc.constantFrom('x', 'y'),
      leftOut: fc.constantFrom(undefined, undefined, 'not-selected', 'other-platform'),
      blockedBy: fc.option(fc.subarray(ids), { nil: undefined }),
    })
    .map(({ id, outcome, ...more }) => check(id, outcome, more));
  const anyRun = fc
    .uniqueArray(anyCheck, { selector: ({ id }) => id, maxLength: 3 })
    .map((some) => run('kind@1', some));
  const anyTarget = fc
    .tuple(fc.option(anyRun, { nil: notRun }), fc.option(anyRun), fc.subarray(ids, { maxLength: 1 }), fc.boolean())
    .map(([results, earlier, required, hasLeftovers]): Results => ({
      ...markRequired(earlier ? applyBaseline(results, recordBaseline([earlier])) : results, (id) =>
        required.includes(id),
      ),
      leftovers: hasLeftovers ? [{ object: 'Namespace a', reason: 'Refused.' }] : undefined,
    }));
  const seen = new Set<string>();
  // An interruption, or trouble with the engine's removal, changes an exit code of 0 after the last check.
  const anyLateCode = fc.constantFrom(0, 0, 2, 3);
  const property = fc.property(fc.array(anyTarget, { minLength: 1, maxLength: 3 }), anyLateCode, (all, late) => {
    const end = { verdict: overallVerdict(all.map(verdictOf)), exitCode: exitCode(all) || late };
    const files = all.map((results) => junit(results, end)).join('');
    expect(/<(failure|error) /.test(files)).toBe(end.exitCode !== 0);
    expect(/ (failures|errors)="[1-9]/.test(files)).toBe(end.exitCode !== 0);
    expect(files.includes('<failure ')).toBe(end.exitCode === 1);
    seen.add(`${end.verdict} ${end.exitCode}`);
  });
  fc.assert(property, { seed: 732, numRuns: 400 });
  expect([...seen].toSorted()).toEqual([
    'conforming 0',
    'conforming 2',
    'conforming 3',
    'could not tell 3',
    'no check ran 3',
    'not conforming 1',
  ]);
});
