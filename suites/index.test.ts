import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { platformOf } from '../harness/sdk/check.ts';
import { matcher } from '../harness/sdk/selection.ts';
import { describeCheck } from '../harness/cli/descriptions.ts';
import { prerequisitesOf } from '../harness/run/prerequisites.ts';
import { allChecks, allFaults } from './index.ts';

const ids = allChecks.map(({ id }) => id);
const byId = (id) => allChecks.find((check) => check.id === id);

test('ids are unique', () => {
  const all = [...ids, ...allFaults.map(({ id }) => id)];
  expect(all).toEqual([...new Set(all)]);
});

test('a search for any id finds where it is declared', () => {
  const written = execFileSync('grep', ['-rhoE', '--include=*.check.ts', "'[a-z-]+/[a-z0-9-]+'", 'suites']).toString();
  expect(ids.filter((id) => !written.includes(`'${id}'`))).toEqual([]);
});

test('each check knows the file that declares it', () => {
  expect(allChecks.map(({ location }) => location.file).filter((file) => !/suites\/.+\.ts$/.test(file))).toEqual([]);
});

test.each(allChecks.filter(({ dependsOn }) => dependsOn))('$id rests on checks that end before it', (check) => {
  expect(ids).toEqual(expect.arrayContaining(check.dependsOn));
  for (const id of prerequisitesOf(check.id, allChecks)) {
    expect(prerequisitesOf(id, allChecks)).not.toContain(check.id);
    // Disruptive checks run after the others, in the order in which they are listed.
    const isEarlier = check.disruptive && ids.indexOf(id) < ids.indexOf(check.id);
    expect([id, Boolean(byId(id).disruptive && !isEarlier)]).toEqual([id, false]);
  }
});

test('every check can be shown to fail', () => {
  expect(allChecks.filter((check) => describeCheck(check).provenBy.length === 0).map(({ id }) => id)).toEqual([]);
});

test.each(allFaults)('each glob of $id names a check of its platform', ({ breaks, distributions: [first] }) => {
  const other = first === 'nomad' ? 'kubernetes' : 'nomad';
  const own = allChecks.filter((check) => platformOf(check) !== other);
  expect(breaks.filter((glob) => !own.some(({ id }) => matcher([glob])(id)))).toEqual([]);
});
