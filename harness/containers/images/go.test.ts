import { expect, it } from 'vitest';
import { goesInto } from './go.ts';

const files = [
  'go.mod',
  'go.sum',
  'cmd/probe/main.go',
  'cmd/probe/main_test.go',
  'cmd/probe2/main.go',
  'internal/a.go',
];

it("rebuilds a program for its own folder and shared code, and not for another's or for tests", () => {
  expect(files.filter((path) => goesInto({ package: './cmd/probe' }, path))).toEqual([
    'go.mod',
    'go.sum',
    'cmd/probe/main.go',
    'internal/a.go',
  ]);
});

it('rebuilds a tool only when the versions change', () => {
  expect(files.filter((path) => goesInto({ package: 'sigs.k8s.io/kind' }, path))).toEqual(['go.mod', 'go.sum']);
});
