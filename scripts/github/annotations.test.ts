import fc from 'fast-check';
import { expect, test } from 'vitest';
import { check, failed, notRun, run } from '../../harness/report/samples/runs.ts';
import { printable } from '../../harness/report/text.ts';
import { annotationsFor } from './annotations.ts';
import { annotationCommand } from './runner.ts';

test('each cause is annotated once, with what else fell to it', () => {
  const checks = [
    failed('a/one', 'k', 'other'),
    failed('a/two', 'k'),
    check('a/three', 'skipped', { blockedBy: ['a/one'] }),
    check('b/lost', 'error', { message: 'The node died.' }),
    check('b/wanted', 'skipped', { required: true, message: 'No driver.' }),
  ];
  expect(annotationsFor([run('kind@1.34.3', checks), notRun]).map(Object.values)).toEqual([
    [
      'error',
      'kind-1.34: a/one failed',
      'About k.\n\nAbout other.\nWith the same cause: a/two\nIt blocks 1 other check.',
    ],
    ['error', 'kind-1.34: b/lost could not tell', 'The node died.'],
    ['error', 'kind-1.34: b/wanted', 'Required, but skipped. No driver.'],
    ['warning', 'k3s-1.34: not run', notRun.notRun],
  ]);
});

test('what a runner would drop is named in the tenth', () => {
  const checks = Array.from({ length: 12 }, (_, n) => failed(`a/${n}`, `k${n}`));
  const annotations = annotationsFor([run('kind@1.34.3', checks)]);
  expect(annotations).toHaveLength(10);
  expect(annotations[9]).toMatchObject({ title: 'And 3 more', message: expect.stringContaining('a/11') });
});

test('text stays text in an annotation', () => {
  const pieces = ['::', ':', ',', '%', '%0A', '\n', '\r', '\u2028', '\x85', '\x1b[31m', '##[', 'file=x', 'error', ' '];
  const text = fc.string({ unit: fc.constantFrom(...pieces) });
  const property = fc.property(text, text, (title, message) => {
    const command = annotationCommand({ level: 'error', title, message });
    const [, body] = /^::error title=[^:,\p{Cc}]*::(\P{Cc}*)$/u.exec(command);
    expect(decodeURIComponent(body)).toBe(printable(message));
  });
  fc.assert(property, { seed: 732, numRuns: 500 });
});

test('leftovers are one warning, and a run in which no check ran has an error', () => {
  const leftovers = ['Namespace a', 'PersistentVolume b'].map((object) => ({ object, reason: 'It has a finalizer.' }));
  expect(annotationsFor([{ ...run('kind@1.34.3', [check('a/one', 'passed')]), leftovers }])).toEqual([
    {
      level: 'warning',
      title: 'kind-1.34: 2 leftovers could not be removed',
      message: 'Namespace a: It has a finalizer.\nPersistentVolume b: It has a finalizer.',
    },
  ]);
  const withoutVerdict = annotationsFor([run('kind@1.34.3', [check('a/one', 'skipped')]), notRun]);
  expect(withoutVerdict.map(({ level }) => level)).toEqual(['error', 'error']);
});
