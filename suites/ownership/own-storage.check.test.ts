import { expect, test } from 'vitest';
import { causeOf, promiseOf } from './own-storage.check.ts';

test.each([
  [{ driver: 'not a CSI driver' }, false],
  [{ attaches: false, fsGroupPolicy: 'None', fsType: 'ext4' }, false],
  [{ attaches: false, fsGroupPolicy: 'File' }, true],
  [{ attaches: true, fsType: 'xfs' }, true],
  [{ attaches: true, fsGroupPolicy: 'ReadWriteOnceWithFSType' }, false],
])('%o promises the group: %s', (declared, promised) => expect(promiseOf(declared)[0]).toBe(promised));

test.each([
  [undefined, true, 'shared-volume-without-fsgroup'],
  [undefined, false, 'root-only: 0:0 755'],
  ['None', true, 'root-only: 0:0 755'],
])('with the policy %s, a root-only volume (shared: %s) is %s', (fsGroupPolicy, isShared, key) => {
  const declared = { attaches: true, fsType: 'ext4', fsGroupPolicy };
  expect(causeOf({ declared, isShared, root: { uid: 0, gid: 0, mode: 0o755 } }).key).toBe(key);
  expect(promiseOf(declared, true)[0]).toBe(false);
});
