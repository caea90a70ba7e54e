import type { Build } from '../config/target.ts';

export interface Release {
  version: string;
  /** The digest of the official image of `version`. Tags get pushed again. */
  digest?: string;
  /** The patch release of this minor that conda-forge has, where it is not `version`. */
  packaged?: string;
}

export function minorOf(version: string): string {
  return version.split('.', 2).join('.');
}

/** `1.34.3` or `1.35.0-rc.1`. */
export function parseVersion(written: string): string | undefined {
  return /^\d{1,3}\.\d{1,3}\.\d{1,3}(-[a-z0-9][a-z0-9.]{0,20})?$/.test(written) ? written : undefined;
}

/** The version to assemble a node from. Another patch release stands in only when none was asked for by name. */
export function packagedVersion({ version, written }: Build, releases: Release[]): string {
  if (written.includes(version)) return version;
  return releases.find((each) => each.version === version)?.packaged ?? version;
}
