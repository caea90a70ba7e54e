import type { Release } from '../release.ts';

export const releases: Release[] = [
  '1.29.15+k3s1',
  '1.30.14+k3s2',
  '1.31.14+k3s1',
  '1.32.13+k3s1',
  '1.33.13+k3s1',
  '1.34.2+k3s1',
].map((version) => ({ version }));

export function officialK3sImage(version: string): string {
  return `rancher/k3s:v${version.replace('+', '-')}`;
}
