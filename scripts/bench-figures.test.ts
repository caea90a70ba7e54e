import { expect, test } from 'vitest';
import { median, ownMemory, ratioTable } from './bench-figures.ts';

test("seatrial's memory is that of its descendants, without the engine's", () => {
  const listing = `
      1   0  9000 init
     10   1   100 node
     11  10    20 node
     12  10     3 tini
     13  12  9000 dockerd
     14  12  9000 containerd-shim
     15  14  9000 kubelet
     20   1  9000 node`;
  expect(ownMemory(listing, 10)).toBe(123);
});

test('a ratio over its limit is missed', () => {
  const ratio = { what: 'run', against: 'start', yardstick: median([100, 9, 25]), unit: 's', limit: 4 };
  expect(ratioTable([100, 101].map((value) => ({ ...ratio, value })))).toContain(
    '| run | 100 s | start, 25 s | 4.00 | 4 | met |\n| run | 101 s | start, 25 s | 4.04 | 4 | MISSED |',
  );
});
