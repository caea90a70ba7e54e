import { tmpdir } from 'node:os';
import { expect, test } from 'vitest';
import { UsageError } from '../process/usage-error.ts';
import { architectureIn, requireValid } from './images-options.ts';

test.each([
  [[], { save: 'a.tar', push: 'a.example' }, '--save and --push'],
  [[], { save: 'a.tar', own: true }, '--save and --own'],
  [['kind'], { load: 'a.tar' }, 'no target'],
  [[], { push: 'https://a.example' }, 'no scheme'],
  [[], { push: 'someone' }, 'needs a host'],
  [[], { save: tmpdir() }, 'name of a file'],
  [[], { save: '' }, 'name of a file'],
  [[], { save: 'no/such/folder/a.tar' }, 'Cannot write'],
  [[], { save: 'package.json/a.tar' }, 'Cannot write'],
])('%j with %j is refused', async (targets, options, words) => {
  const refusal = requireValid(targets, options);
  await expect(refusal).rejects.toThrow(UsageError);
  await expect(refusal).rejects.toThrow(words);
});

test('a platform is Linux on one of two architectures', () => {
  expect(['linux/amd64', 'arm64', 'linux/arm64/v8'].map(architectureIn)).toEqual(['amd64', 'arm64', 'arm64']);
  expect(() => architectureIn('windows/amd64')).toThrow(UsageError);
});
