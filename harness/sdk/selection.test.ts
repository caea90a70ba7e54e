import fc from 'fast-check';
import picomatch from 'picomatch';
import { expect, test } from 'vitest';
import { exclusion, matcher } from './selection.ts';

test.each([
  ['attach', true],
  ['attach/*', true],
  ['*', true],
  ['**', true],
  ['attach/**', true],
  ['**/*-survives', true],
  ['attach/**/*', true],
  ['*survives*', true],
  ['{attach,cloud}/*', true],
  ['attach/data', false],
  ['att', false],
  ['cloud/*', false],
  ['', false],
])('%j selects attach/data-survives: %s', (glob, selected) => {
  expect(matcher([glob])('attach/data-survives')).toBe(selected);
});

test('--skip and --quick win over --only', () => {
  const excluded = exclusion({ only: ['attach'], skip: ['*/b'], quick: true });
  expect(excluded({ id: 'attach/a' })).toBeUndefined();
  expect(excluded({ id: 'attach/b' })).toMatch(/--skip/);
  expect(excluded({ id: 'attach/c', disruptive: true })).toMatch(/--quick/);
  expect(excluded({ id: 'cloud/a' })).toMatch(/--only/);
});

// A backtracking regular expression needs years for each of these, so the test would never end.
test.each([`${'*a'.repeat(21)}*b`, `{${'*a'.repeat(21)}*b,c}`, `${'{*,a}'.repeat(21)}b`, `${'*?'.repeat(21)}b`])(
  'a glob with many stars is answered: %s',
  (glob) => {
    expect(matcher([glob])('a'.repeat(80))).toBe(false);
    expect(matcher([glob])(`${'a'.repeat(80)}b`)).toBe(true);
  },
);

test('a glob selects what picomatch would', () => {
  const wildcards = ['*', '?', '[ab]', '[^a]', '{a,b-}', '{a*,*b}', '{a,{b,*-}}', '{a..b}', '@(a|ab)', '*(a)', '\\*'];
  const word = fc.string({ unit: fc.constantFrom('a', 'b', '-'), minLength: 1, maxLength: 3 });
  const part = fc.tuple(fc.constantFrom('', 'a', '-'), fc.constantFrom('b', ...wildcards), fc.constantFrom('', 'b'));
  const segment = fc.oneof({ weight: 5, arbitrary: part.map((pieces) => pieces.join('')) }, fc.constant('**'));
  const path = (name: fc.Arbitrary<string>) =>
    fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join('/'));
  const property = fc.property(fc.constantFrom('', '', '!'), path(segment), path(word), (sign, rest, id) => {
    const glob = sign + rest;
    // There picomatch lets `a/**/*` match `a`, which no shell does.
    fc.pre(!`${glob}/*`.includes('**/*'));
    expect(matcher([glob])(id)).toBe(picomatch([glob, `${glob}/*`], { bash: true })(id));
  });
  fc.assert(property, {
    seed: 732,
    numRuns: 3000,
    examples: [
      ['', '!(a)/*', 'a/b'],
      ['', '!(a)/*', 'b/a'],
      ['', '{a', '{a'],
      ['', '[ab]-', 'b/-'],
    ],
  });
});
