import type { Build } from '../config/target.ts';
import listed from './releases.json' with { type: 'json' };

export interface Release {
  version: string;
  /** The digest of the official image of `version`. Tags get pushed again. */
  digest?: string;
  /** The patch release of this minor that conda-forge has, if it has one. */
  packaged?: string;
}

/** One release for each minor, the newest last. `npm run catalogue` brings it up to date. */
export const catalogue: Record<keyof typeof listed, Release[]> = listed;

export function minorOf(version: string): string {
  return version.split('.', 2).join('.');
}

export function isMinor(version: string): boolean {
  return /^\d{1,3}\.\d{1,3}$/.test(version);
}

/** `1.34.3` or `1.35.0-rc.1`. */
export function parseVersion(written: string): string | undefined {
  return /^\d{1,3}\.\d{1,3}\.\d{1,3}(-[a-z0-9][a-z0-9.]{0,20})?$/.test(written) ? written : undefined;
}

/** The version to ask conda-forge for, if it may have one. Another patch release stands in only when none was named. */
export function packagedVersion({ version, written }: Build, releases: Release[]): string | undefined {
  if (written.includes(version)) return version;
  return releases.find((each) => each.version === version)?.packaged;
}
