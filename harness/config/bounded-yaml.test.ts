import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { chooseTargets } from './choice.ts';
import { itemsIn, readManifests } from './manifests.ts';
import { Origin } from './origin.ts';
import { UsageError } from '../process/usage-error.ts';

const { path: folder, write } = testFolder();

const OBJECT = 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n';
function bomb(open: string, close: string) {
  const levels = Array.from({ length: 9 }, (_, n) => `a${n + 1}: &a${n + 1} ${open}${`*a${n},`.repeat(9)}${close}`);
  return ['a0: &a0 { x: y }', ...levels].join('\n');
}
execFileSync('mkfifo', [join(folder, 'pipe')]);
truncateSync(write('huge', ''), 2 ** 32);

const withTarget = (keys: string) =>
  chooseTargets([], { config: write('seatrial.yaml', `targets: [{ name: a, ${keys} }]`) });

describe.each<[string, (path: string) => unknown]>([
  ['a configuration', (config) => chooseTargets([], { config })],
  ['a kubeconfig', (kubeconfig) => chooseTargets([], { kubeconfig })],
  ['a kind configuration', (path) => withTarget(`distribution: kind, kindConfig: ${path}`)],
  ['manifests', (path) => withTarget(`distribution: kind, manifests: ${path}`)],
  ['values', (path) => chooseTargets(['kind'], { chart: folder, values: [path] })],
])('as %s', (_, read) => {
  test.each([
    [join(folder, 'pipe'), /is not a file/],
    [join(folder, 'huge'), /larger than the limit/],
    [write('binary', Buffer.from([0x1f, 0x8b, 0])), /not UTF-8/],
    [write('brackets', `a: ${'['.repeat(60_000)}`), /:1: .*limit of \d+ levels/],
    [write('dashes', '- '.repeat(30_000)), /:1: .*limit of \d+ levels/],
    [write('bomb', bomb('[', ']')), /more than 4 MiB/],
    [write('merge-bomb', bomb('{ <<: [', '] }')), /more than 4 MiB/],
    [write('cycle', '&a { apiVersion: v1, kind: List, items: [*a] }'), /inside its own anchor/],
    [write('aliases', `a: &a 1\nb: [${'*a,'.repeat(1001)}]`), /:2: There are more than \d+ aliases/],
  ])('%s is refused by name', (path, why) => {
    expect(() => read(path)).toThrow(UsageError);
    expect(() => read(path)).toThrow(why);
    expect(() => read(path)).toThrow(path);
  });
});

test('a file of the right size is refused for its number of tokens', () => {
  expect(() => itemsIn('\n'.repeat(2_000_001), 'lines.yaml')).toThrow(/^lines\.yaml:\d+: .*2000000 YAML tokens/);
});

test('the stated depth and number of aliases are read, and one level more is not', () => {
  const nested = (levels: number) => itemsIn(`${'['.repeat(levels)}1${']'.repeat(levels)}`, 'a.yaml');
  expect(nested(128)).toHaveLength(1);
  expect(() => nested(129)).toThrow('128 levels');
  expect(itemsIn(`[&a x${', *a'.repeat(1000)}]`, 'a.yaml')).toEqual([{ item: Array(1001).fill('x'), line: 1 }]);
});

test.each(['\r\n', '\r'])('manifests may end their lines with %j', (end) => {
  expect(itemsIn(OBJECT.replaceAll('\n', end), 'a.yaml')).toEqual(itemsIn(OBJECT, 'a.yaml'));
});

test('a folder of manifests that links to itself is read once', () => {
  write('loop/a.yaml', OBJECT);
  symlinkSync('.', join(folder, 'loop/b.yaml'));
  expect(readManifests(join(folder, 'loop'), Origin.of('manifests'))).toHaveLength(1);
});

test('a folder of manifests that is only linked to is not left out', () => {
  mkdirSync(join(folder, 'release'));
  write('roles/a.yaml', OBJECT);
  symlinkSync('../roles', join(folder, 'release/rbac'));
  const read = readManifests(join(folder, 'release'), Origin.of('manifests'));
  expect(read.map(({ path }) => path)).toEqual([join(folder, 'release/rbac/a.yaml')]);
});
