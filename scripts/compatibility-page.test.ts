import { expect, test } from 'vitest';
import { check, failed, notRun, notSelected, run } from '../harness/report/samples/runs.ts';
import { compatibilityPage } from './compatibility-page.ts';

const green = check('a/green', 'passed');
const known = {
  ...failed('a/odd', 'k'),
  outcome: 'known-failure',
  message: 'Facts.\nknown     a bug: https://example.com/1',
};
const page = compatibilityPage(
  [
    run('kind@1.31.4', [green, known, check('u/kept', 'skipped', notSelected)]),
    run('kind@1.34.3', [green, check('a/odd', 'passed')]),
    run('kind@1.33.4', [green, check('u/kept', 'passed')], { name: 'kind-1.32-to-1.33', upgradedFrom: '1.32.3' }),
    notRun,
  ],
  'abc1234',
);

test('only what is not green has a row, with its reason', () => {
  expect(page).toContain(
    [
      '2 checks passed wherever they ran.',
      '',
      '| Check | 1.31 | 1.34 | 1.32-to-1.33 |',
      '| --- | --- | --- | --- |',
      '| a/odd | △ 1 | ✓ | · |',
      '',
      '1. △ known failure: About k. ([upstream bug](https://example.com/1))',
    ].join('\n'),
  );
});

test('it gives its revision, and the commands that make it', () => {
  expect(page).toContain('from revision `abc1234`');
  expect(page).toContain('run kind@1.31 kind@1.34 --out matrix\nnpx seatrial run kind@1.33 --upgrade-from 1.32 --out');
});

test('a release is not run unless a plain cluster of it was', () => {
  const [line] = /^\*\*Not run.*/m.exec(page);
  expect(line).toMatch(/`kind@1\.30`, `kind@1\.32`, `kind@1\.33`, `kind@1\.35`.*`k3s@1\.29`.*`k3s@1\.34`/);
});
