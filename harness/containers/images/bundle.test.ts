import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, readlink, stat } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { pack, type Headers } from 'tar-stream';
import { beforeEach, expect, test, vi } from 'vitest';
import { testFolder, type TestFolder } from '../../../scripts/test-folder.ts';
import { UsageError } from '../../process/usage-error.ts';
import { cachePath, entriesOf } from '../cache.ts';
import { loadBundle, writeBundle } from './bundle.ts';

let at: TestFolder['at'], write: TestFolder['write'];
beforeEach(async () => {
  ({ at, write } = testFolder());
  vi.stubEnv('SEATRIAL_CACHE', at('cache'));
  await mkdir(at('outside'));
});

type Entry = [Headers, (string | Buffer)?];

function tar(...entries: Entry[]): Promise<Buffer> {
  const packed = pack();
  for (const [header, content = ''] of entries) packed.entry(header, content);
  packed.finalize();
  return buffer(packed);
}

const about = { architecture: 'amd64', sources: 'abc' } as const;

function indexOf(name: string, content: Buffer | string, kind = 'program', format = 1): Entry {
  const sha256 = createHash('sha256').update(content).digest('hex');
  const items = [{ name, title: 'it', kind, size: content.length, sha256 }];
  return [{ name: 'seatrial.json' }, JSON.stringify({ format, ...about, items })];
}

const load = (archive: Buffer | string) => loadBundle(write('in.tar', archive));

async function expectRefusal(archive: Buffer | string, words: string | RegExp) {
  const error = await load(archive).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(at('in.tar'));
  expect(error.message).toMatch(words);
  for (const folder of [cachePath('built'), cachePath('partial'), at('outside')]) {
    expect(await entriesOf(folder)).toEqual([]);
  }
}

async function saved(): Promise<Buffer> {
  const folder = await tar([{ name: 'usr/bin/a' }, 'a'], [{ name: 'bin', type: 'symlink', linkname: 'usr/bin' }]);
  const contents = { program: 'the program', image: 'x'.repeat(3000), folder };
  const bundleItems = Object.entries(contents).map(([kind, content]) => {
    return { name: `${kind}-1`, title: `the ${kind}`, kind, file: write(kind, content) };
  });
  await writeBundle(at('out.tar'), about, bundleItems);
  return readFile(at('out.tar'));
}

test('what is saved is loaded, also twice', async () => {
  const archive = await saved();
  await load(archive);
  expect(await load(archive)).toMatchObject(about);
  expect((await readdir(cachePath('built'))).sort()).toEqual(['folder-1', 'image-1', 'program-1']);
  expect(await readFile(cachePath('built', 'program-1'), 'utf8')).toBe('the program');
  expect((await stat(cachePath('built', 'program-1'))).mode & 0o100).toBe(0o100);
  expect(await readlink(cachePath('built', 'folder-1', 'bin'))).toBe('usr/bin');
});

test('an archive that is cut anywhere is refused', async () => {
  const archive = await saved();
  for (let length = 0; length < archive.length; length += 311) {
    await expectRefusal(archive.subarray(0, length), length < 1536 ? /cut short|not written by/ : 'cut short');
  }
});

test('one changed byte is found', async () => {
  const archive = await saved();
  archive.write('y', archive.indexOf('xxx'));
  await expectRefusal(archive, 'the image has the wrong checksum');
});

test('other files are refused', async () => {
  await expectRefusal('text\n'.repeat(500), 'not written by');
  await expectRefusal(await tar([{ name: 'manifest.json' }, '[]']), 'not written by');
  await expectRefusal(await tar([{ name: 'seatrial.json' }, '{']), 'not written by');
  await expectRefusal(await tar(indexOf('a', 'a', 'program', 2), [{ name: 'a' }, 'a']), 'format 2');
  await expect(loadBundle(at('.'))).rejects.toThrow('is not a file');
  await expect(loadBundle(at('missing'))).rejects.toThrow(UsageError);
});

test('no name leads out of the cache', async () => {
  for (const name of ['../../../outside/a', at('outside/a'), '..']) {
    await expectRefusal(await tar(indexOf(name, 'a'), [{ name }, 'a']), 'index that is not valid');
    await expectRefusal(await tar(indexOf('a', 'a'), [{ name }, 'a']), 'does not list');
  }
  const link: Entry = [{ name: 'a', type: 'symlink', linkname: at('outside') }];
  await expectRefusal(await tar(indexOf('a', ''), link), 'does not list');
  for (const folder of [await tar(link, [{ name: 'a/b' }, 'b']), await tar([{ name: '../../../../outside/b' }, 'b'])]) {
    await expectRefusal(await tar(indexOf('f', folder, 'folder'), [{ name: 'f' }, folder]), 'cannot be unpacked');
  }
});
