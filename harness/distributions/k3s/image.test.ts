import { expect, it } from 'vitest';
import { resolveTarget } from '../../config/catalogue.ts';
import { nearestK3sImage } from './image.ts';

const newest = `v${resolveTarget('k3s').version.replace('+', '-')}`;

it.each([
  ['1.31.2+k3s1', 'v1.31.'],
  ['1.31.99-rc1+k3s1', 'v1.31.'],
  ['1.22.5+k3s1', 'v1.29.'],
  ['1.99.0+k3s1', newest],
  ['unknown', newest],
])('puts a build of %s on an image of %s', (version, tag) => {
  expect(nearestK3sImage(version)).toContain(`rancher/k3s:${tag}`);
});
