import { expect, test } from 'vitest';
import { updatedReleases } from './catalogue-update.ts';

test('takes newer patches and later minors, and keeps what conda-forge has', () => {
  const listed = [
    { version: '1.9.7', packaged: '1.9.7' },
    { version: '1.11.3', packaged: '1.11.3', digest: 'sha256:old' },
  ];
  const tags = '1.8.4 1.9.2 1.10.5 1.11.9 1.11.10 1.11 2.0.0 2.0.1 2.1.0-rc.1 2.0.2-ent v2.0.3 latest'.split(' ');

  expect(updatedReleases('nomad', listed, tags)).toEqual([
    listed[0],
    { version: '1.11.10', packaged: '1.11.3' },
    { version: '2.0.1' },
  ]);
});

test("reads k3s's builds, and no tag of one architecture", () => {
  const tags = ['v1.37.2-k3s1', 'v1.37.2-k3s2', 'v1.37.3-k3s1-arm64', 'v1.37.3-rc1-k3s1'];
  expect(updatedReleases('k3s', [{ version: '1.37.2+k3s1' }], tags)).toEqual([{ version: '1.37.2+k3s2' }]);
});
