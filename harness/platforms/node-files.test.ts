import { execa } from 'execa';
import { expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { filesByShell } from './node-files.ts';

const { write } = testFolder();

test("a banner on a hook's stderr changes no answer", async () => {
  const exec = async (_node, [program, ...args]) => ({
    ...(await execa(program, args, { reject: false })),
    stderr: 'Authorized use only.',
  });
  const files = filesByShell({ exec });
  const path = write('a $name', 'content');
  expect([await files.read('node', path), await files.read('node', `${path}-not`)]).toEqual(['content', undefined]);
});

test('a hook that fails is not taken to say that the file is missing', async () => {
  const exec = async () => ({ exitCode: 1, stdout: '', stderr: 'no such container' });
  await expect(filesByShell({ exec }).exists('node', '/file')).rejects.toThrow('no such container');
});
