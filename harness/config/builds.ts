import { distributionOf } from '../distributions/registry.ts';
import { isMinor } from '../distributions/release.ts';
import { fullVersionOf, knownVersions, minorsOf } from './catalogue.ts';
import { absolute, statsOf, type Origin } from './origin.ts';
import type { BuildEntry, Settings } from './schema.ts';
import { MAX_KUBELET_SKEW, UNKNOWN_VERSION, type Build, type DistributionName } from './target.ts';

const IMAGE_NAME = /^([\w.-]+(:\d+)?\/)?[a-z0-9][a-z0-9._/-]*(:\w[\w.-]{0,127})?(@sha256:[0-9a-f]{64})?$/;

export function isArchive(image: string, directory: string): boolean {
  return /^[./~]|^[^:]*\.(tar(\.\w+)?|tgz)$/.test(image) || statsOf(absolute(directory, image))?.isFile() === true;
}

function isOwn({ image, binaries }: BuildEntry): boolean {
  return image !== undefined || binaries !== undefined;
}

function wantedOf({ version }: BuildEntry): string | undefined {
  return version?.toLowerCase().replace(/^v/, '');
}

function versionOf(distribution: DistributionName, entry: BuildEntry, origin: Origin): string {
  if (isOwn(entry) && entry.version === undefined) return UNKNOWN_VERSION;
  // A candidate is often newer than the catalogue.
  const version = fullVersionOf(distribution, wantedOf(entry));
  if (isOwn(entry) && (version === undefined || isMinor(version))) return UNKNOWN_VERSION;
  if (version !== undefined) return version;
  throw origin.at('version').mistake(`Unknown version ${entry.version}. ${knownVersions(distribution)}`);
}

/** Major, minor and perhaps patch, as far as the entry tells them. */
function numbersOf(entry: BuildEntry = {}): number[] {
  return wantedOf(entry)?.split(/[.+-]/, 3).map(Number) ?? [];
}

/** For stock settings with no version: the catalogue's minors that go with their other builds, the newest first. */
export function minorsFor(settings: Settings): string[] {
  const { distribution, version, upgradeFrom, kubeletVersion } = settings;
  if (distribution === undefined || version !== undefined || isOwn(settings)) return [];
  const all = minorsOf(distribution).toReversed();
  const isWithin = (minor: string, older: BuildEntry | undefined, most: number): boolean => {
    const [[major = 0, own = 0], [olderMajor, olderMinor = 0]] = [numbersOf({ version: minor }), numbersOf(older)];
    const ahead = (major - (olderMajor ?? 0)) * 1000 + own - olderMinor;
    return olderMajor === undefined || (ahead >= 0 && ahead <= most);
  };
  // Kubernetes is upgraded one minor at a time.
  const longestUpgrade = distributionOf(distribution).platform === 'kubernetes' ? 1 : Infinity;
  const fitting = all.filter(
    (minor) => isWithin(minor, upgradeFrom, longestUpgrade) && isWithin(minor, kubeletVersion, MAX_KUBELET_SKEW),
  );
  return fitting.length > 0 ? fitting : all.slice(0, 1);
}

/** What can be said of a target's builds without looking at their files. */
export function requireSoundBuilds(given: Settings, origin: Origin): void {
  const settings = { ...given, version: given.version ?? minorsFor(given)[0] };
  const { distribution } = settings;
  if (distribution === undefined) return;
  const requireSound = (entry: BuildEntry, at: Origin): void => {
    if (entry.image !== undefined && entry.binaries !== undefined) {
      throw at.at('binaries').mistake('Give an image or binaries, not both.');
    }
    versionOf(distribution, entry, at);
  };
  requireSound(settings, origin);
  for (const key of ['kubeletVersion', 'upgradeFrom'] as const) {
    const older = settings[key];
    if (older === undefined) continue;
    const at = origin.at(key);
    if (older.version === undefined && !isOwn(older)) throw at.mistake('Give a version, an image or binaries.');
    if (key === 'kubeletVersion' && settings.workers === 0)
      throw at.mistake('This is for workers, and there are none.');
    requireSound(older, at);
    const other = numbersOf(older);
    const gaps = numbersOf(settings).map((own, index) => own - (other[index] ?? own));
    const [majors = 0, minors = 0] = gaps;
    const target = `the target's version, ${settings.version}`;
    if ((gaps.find((gap) => gap !== 0) ?? 0) < 0)
      throw at.mistake(`${older.version} is ahead of ${target}. Name an older release.`);
    if (key === 'kubeletVersion' && (majors > 0 || minors > MAX_KUBELET_SKEW)) {
      throw at.mistake(
        `${older.version} is more than ${MAX_KUBELET_SKEW} minors behind ${target}. Name a newer release.`,
      );
    }
  }
}

function imageOf(image: string, origin: Origin): string {
  if (isArchive(image, origin.directory)) return origin.path(image, 'file');
  if (IMAGE_NAME.test(image)) return image;
  const hint = image.includes('+') ? 'A tag writes "+" as "-".' : 'Write repository:tag, or ./node.tar.';
  throw origin.mistake(`${JSON.stringify(image)} is neither an image's name nor an archive. ${hint}`);
}

/** A name gets the tag that it stands for: without one, an engine saves every tag. */
export function addOnImageOf(written: string, origin: Origin): string {
  const image = imageOf(written, origin);
  if (isArchive(written, origin.directory)) return image;
  if (image.includes('@')) throw origin.mistake('An image loses its digest on the way to the nodes. Name it by a tag.');
  return /:[^/]+$/.test(image) ? image : `${image}:latest`;
}

export function buildOf(distribution: DistributionName, entry: BuildEntry, origin: Origin): Build {
  const { version, image, binaries } = entry;
  return {
    version: versionOf(distribution, entry, origin),
    written: version === undefined ? distribution : `${distribution}@${wantedOf(entry)}`,
    ...(image !== undefined && { image: imageOf(image, origin.at('image')) }),
    ...(binaries !== undefined && { binaries: origin.at('binaries').path(binaries, 'file or folder') }),
  };
}
