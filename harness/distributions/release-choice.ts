import semver from 'semver';
import { knownVersions } from '../config/catalogue.ts';
import { isExternal, type AnyTarget, type Build, type Target } from '../config/target.ts';
import { findEngine } from '../containers/discovery.ts';
import { inRegistry, partsOf } from '../containers/images/references.ts';
import { Repository } from '../containers/images/registry-client.ts';
import type { ImageSources } from '../containers/images/sources.ts';
import { withoutRegistry } from '../containers/images/store.ts';
import { messageOf } from '../process/errors.ts';
import { UsageError } from '../process/usage-error.ts';
import { lackOfSource } from './node-images.ts';
import { distributionOf } from './registry.ts';
import { isMinor, minorOf } from './release.ts';

/** The newest release of each minor among the tags of a distribution's image, the oldest minor first. */
export function newestOfEachMinor(distribution: string, tags: string[]): string[] {
  const { parseVersion, officialImage } = distributionOf(distribution);
  const releases = tags.flatMap((tag) => {
    const version = parseVersion(tag.replace(/^v/, ''));
    // The registry also has pre-releases, tags for one architecture and other spellings.
    return version && partsOf(officialImage(version)).tag === tag && !semver.prerelease(version) ? version : [];
  });
  return [...new Map(releases.toSorted(semver.compareBuild).map((version) => [minorOf(version), version])).values()];
}

async function newestPatch({ name, distribution, registry }: Target, minor: string): Promise<string> {
  const makers = distributionOf(distribution)
    .officialImage(minor)
    .replace(/:[^/]*$/, '');
  const unknown = (why: string): UsageError =>
    new UsageError(`${name}: Unknown version ${minor}: ${why}. ${knownVersions(distribution)}`);
  const unasked = registry ?? withoutRegistry({ isPrivate: (await findEngine()).found === undefined }, makers);
  if (registry === undefined && unasked !== undefined) throw unknown(`it is not in the catalogue, and ${unasked}`);
  const repository = registry === undefined ? makers : inRegistry(registry, makers);
  const tags = await new Repository(repository).tags().catch((cause: unknown) => {
    const advice = 'Try again, or give a full version.';
    throw new Error(`The releases of ${distribution} ${minor} could not be listed: ${messageOf(cause)}. ${advice}`, {
      cause,
    });
  });
  const version = newestOfEachMinor(distribution, tags).find((each) => minorOf(each) === minor);
  if (version === undefined) throw unknown(`${repository} has no release of it`);
  return version;
}

/** Where one of its builds is a minor that the catalogue lacks, the registry tells the newest release of that. */
export async function withListedReleases<T extends AnyTarget>(target: T): Promise<T> {
  if (isExternal(target)) return target;
  const listed = async (build: Build): Promise<Pick<Build, 'version'>> => ({
    version: isMinor(build.version) ? await newestPatch(target, build.version) : build.version,
  });
  const { upgradeFrom, kubeletVersion } = target;
  return {
    ...target,
    ...(await listed(target)),
    upgradeFrom: upgradeFrom && { ...upgradeFrom, ...(await listed(upgradeFrom)) },
    kubeletVersion: kubeletVersion && { ...kubeletVersion, ...(await listed(kubeletVersion)) },
  };
}

/** A target with no version, as the newest release that has a source here. `why` is what the newest of all lacks. */
export async function newestWithSource(
  sources: ImageSources,
  { olderReleases = [], ...target }: Target,
): Promise<{ target: Target; why?: string }> {
  const why = olderReleases.length === 0 ? undefined : await lackOfSource(sources, target);
  for (const release of why === undefined ? [] : olderReleases) {
    const older = { ...target, ...release };
    if ((await lackOfSource(sources, older)) === undefined) return { target: older, why };
  }
  return { target };
}
