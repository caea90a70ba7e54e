import { expect, test } from 'vitest';
import { ownerIsUnmapped } from './remapping.ts';

test.each([
  ['0 100000 65536', 65_534, true],
  ['0 100000 65536', 0, false],
  ['0 0 4294967295', 65_534, false],
])('with the uid map %s, the owner %i is outside the range: %s', (uidMap, uid, expected) => {
  const report = { uidMap, result: () => ({ entries: { '.': { uid } } }) };
  expect(ownerIsUnmapped(report, { list: { op: 'list', path: 'data' } })).toBe(expected);
});
