import { catalogue } from '../release.ts';

export const releases = catalogue.nomad;

export function officialNomadImage(version: string): string {
  return `hashicorp/nomad:${version}`;
}
