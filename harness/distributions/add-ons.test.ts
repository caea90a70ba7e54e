import { expect, it } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { readManifests } from '../config/manifests.ts';
import { Origin } from '../config/origin.ts';
import { inOrderOfApplying, isTransient } from './add-ons.ts';

const read = (files) => readManifests(testFolder(files).path, Origin.of('manifests'));

const object = (kind, name, more = '') => `{ apiVersion: v1, kind: ${kind}, metadata: { name: ${name} }, ${more} }`;
const definition = object(
  'CustomResourceDefinition',
  'crd',
  'spec: { names: { kind: Boat }, versions: [{ name: v1 }] }',
);

it('applies files in order, after every definition and namespace', () => {
  const files = read({
    'b/z.yml': `{ kind: List, items: [${object('Boat', 'third')}, ${definition}] }`,
    'a.yaml': `\uFEFF---\r\n${object('Boat', 'first')}\r\n---\r\n# nothing\r\n---\r\n${object('Pod', 'second')}\r\n`,
    'c.json': '{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "harbour"}}',
    'README.md': 'no manifest',
    '.git/config.yaml': 'no manifest',
  });
  const names = inOrderOfApplying(files).flatMap(({ objects }) => objects.map(({ metadata }) => metadata.name));
  expect(names).toEqual(['crd', 'harbour', 'first', 'second', 'third']);
});

it('reads values as kubectl does', () => {
  const [{ objects }] = read({ 'a.yaml': object('Pod', 'a', 'v: [0644, yes, 2024-01-31, 12:30]') });
  expect(objects[0].v).toEqual([0o644, true, '2024-01-31', '12:30']);
});

it.each([
  [{ 'a.yaml': `${object('Pod', 'a')}\n---\nreplicas: 1` }, /a\.yaml:3: .*apiVersion/],
  [{ 'a.yaml': 'a: 1\n  b: [' }, /a\.yaml:\d: This is not valid YAML/],
  [{ 'a.yaml': 'a: *b' }, /a\.yaml:1: This is not valid YAML/],
  [{ 'kustomization.yaml': 'resources: []' }, /kubectl kustomize/],
  [{ 'a.txt': '' }, /holds no Kubernetes object/],
])('refuses %j', (files, message) => {
  expect(() => read(files)).toThrow(message);
});

it.each([
  ['no matches for kind "Boat" in version "example.test/v1"', true],
  ['no matches for kind "Boat" in version "example.test/v2"', false],
  ['no matches for kind "Baot" in version "example.test/v1"', false],
  ['Internal error occurred: failed calling webhook "a.example.test"', true],
  ['an error on the server ("apiserver not ready") has prevented the request from succeeding', true],
  ['.spec.timeoutSeconds: field not declared in schema', false],
  ['namespaces "harbour" not found', false],
])('waits out %s: %s', (complaint, expected) => {
  expect(isTransient(complaint, read({ 'crd.yaml': definition }))).toBe(expected);
});
