import { expect, test } from 'vitest';
import { planTests } from './test-plan.ts';

const check = (id, more) => ({ id, needs: [], ...more });
const builtIn = [
  check('a/one'),
  check('a/stop', { disruptive: true }),
  check('b/one'),
  check('up/one', { needs: ['upgrade'] }),
];
const titles = (checks) => planTests(checks, builtIn).map(({ tests }) => tests.map(({ title }) => title));

test("the built-in suites run during the first one's test, and share a worker with their disruptive checks", () => {
  expect(planTests(builtIn.slice(0, 3), builtIn).map(({ tests }) => tests)).toEqual([
    [
      { title: 'a', runs: ['a/one', 'b/one'], steps: ['a/one'] },
      { title: 'b', runs: [], steps: ['b/one'] },
      { title: 'a/stop', runs: ['a/stop'], steps: ['a/stop'] },
    ],
  ]);
});

test("the upgrade comes first, the disruptive checks last, and each of the user's tests has a worker and a title of its own", () => {
  const own = [
    check('my/stop', { disruptive: true }),
    check('my/one'),
    check('a/mine'),
    check('my/up', { needs: ['upgrade'] }),
  ];
  expect(titles([...builtIn, ...own])).toEqual([
    ['up', 'my'],
    ['a', 'b'],
    ['my (2)'],
    ['a (2)'],
    ['a/stop'],
    ['my/stop'],
  ]);
  expect(planTests([...builtIn, ...own], builtIn)[0]).toMatchObject({
    isBuiltIn: false,
    tests: [{ runs: ['up/one', 'my/up'] }, {}],
  });
});

test('a disruptive check that needs the upgrade runs alone, after the others that need it', () => {
  const own = check('my/stop', { disruptive: true, needs: ['upgrade'] });
  expect(titles([own, ...builtIn]).slice(0, 2)).toEqual([['up'], ['my/stop']]);
});

test('a check that looks back runs after all others, in the same worker', () => {
  const all = [check('a/look-back', { afterAll: true }), ...builtIn.slice(0, 3)];
  expect(planTests(all, all).map(({ tests }) => tests.map(({ runs }) => runs))).toEqual([
    [['a/one', 'b/one'], [], ['a/stop'], ['a/look-back']],
  ]);
});

test('disruptive checks of one area that name the same disruption are one test', () => {
  const sharing = (id) => check(id, { disruptive: true, disruption: 'reboot' });
  const all = [sharing('a/data'), check('a/stop', { disruptive: true }), sharing('a/owners'), sharing('b/data')];
  expect(planTests(all, all).flatMap(({ tests }) => tests.map(({ runs }) => runs))).toEqual([
    ['a/data', 'a/owners'],
    ['a/stop'],
    ['b/data'],
  ]);
});
