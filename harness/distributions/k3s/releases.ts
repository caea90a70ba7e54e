import { catalogue } from '../release.ts';

export const releases = catalogue.k3s;

export function officialK3sImage(version: string): string {
  return `rancher/k3s:v${version.replace('+', '-')}`;
}
