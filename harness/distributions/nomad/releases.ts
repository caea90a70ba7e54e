import type { Release } from '../release.ts';

export const releases: Release[] = ['1.3.14', '1.4.9', '1.5.6', '1.6.3', '1.7.7', '1.9.7', '1.11.3'].map((version) => ({
  version,
}));

export function officialNomadImage(version: string): string {
  return `hashicorp/nomad:${version}`;
}
