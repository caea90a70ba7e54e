import { expect, test } from 'vitest';
import { fail, unsupported } from '../../harness/sdk/index.ts';
import { onEachOwn } from '../attach/each-own.ts';
import { promiseOf } from './own-storage.check.ts';

test.each([
  [{ driver: 'not a CSI driver' }, false],
  [{ attaches: false, fsGroupPolicy: 'None', fsType: 'ext4' }, false],
  [{ attaches: false, fsGroupPolicy: 'File' }, true],
  [{ attaches: true, fsType: 'xfs' }, true],
  [{ attaches: true, fsGroupPolicy: 'ReadWriteOnceWithFSType' }, false],
])('%o promises the group: %s', (declared, promised) => expect(promiseOf(declared)[0]).toBe(promised));

const behaviours = {
  good: () => 'fine.',
  plain: () => unsupported('no promise.'),
  bad: () => fail({ key: 'wrong', summary: 'Wrong.' }),
  unclear: () => Promise.reject(new Error('no answer')),
};
const judged = (...ownStorage) => onEachOwn({ ownStorage }, async (own) => behaviours[own]());

test('one class that keeps the promise passes, beside one that makes none', async () => {
  expect(await judged('good', 'plain')).toBe('good: fine.\nplain: no promise.');
  await expect(judged('plain')).rejects.toMatchObject({ outcome: 'unsupported' });
});

test('no class hides the failure or the doubt of another', async () => {
  await expect(judged('good', 'unclear', 'bad')).rejects.toMatchObject({ findings: [{ key: 'bad: wrong' }] });
  await expect(judged('good', 'unclear')).rejects.toMatchObject({ name: 'Error' });
});
