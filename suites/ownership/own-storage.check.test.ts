import { expect, test } from 'vitest';
import { promiseOf } from './own-storage.check.ts';

test.each([
  [{ driver: 'not a CSI driver' }, false],
  [{ attaches: false, fsGroupPolicy: 'None', fsType: 'ext4' }, false],
  [{ attaches: false, fsGroupPolicy: 'File' }, true],
  [{ attaches: true, fsType: 'xfs' }, true],
  [{ attaches: true, fsGroupPolicy: 'ReadWriteOnceWithFSType' }, false],
])('%o promises the group: %s', (declared, promised) => expect(promiseOf(declared)[0]).toBe(promised));
