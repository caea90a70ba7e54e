import { create } from 'xmlbuilder2';
import { expect, test } from 'vitest';
import { applyBaseline, recordBaseline } from './baseline.ts';
import { junit } from './junit.ts';
import type { Results } from './results.ts';
import { check, failed, notRun, run } from './samples/runs.ts';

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

test('departures from the baseline are not green', () => {
  const baseline = recordBaseline([run('kind@1.34.1', [failed('a/fixed', 'k'), check('a/gone', 'passed')])]);
  const results = applyBaseline(run('kind@1.34.3', [check('a/fixed', 'passed')]), baseline);
  expect(parsed(results)).toMatchObject({ testsuites: { '@tests': '3', '@failures': '1', '@errors': '1' } });
});

test('a target that was not run says why', () => {
  expect(junit(notRun)).toContain('<skipped message="not run: No image of k3s can be had here."/>');
});
