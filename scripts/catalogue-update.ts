import semver from 'semver';
import { newestOfEachMinor } from '../harness/distributions/release-choice.ts';
import { minorOf, type Release } from '../harness/distributions/release.ts';

/** The listed minors at their newest patch, and any later minors. A minor that was left out stays out. */
export function updatedReleases(distribution: string, listed: Release[], tags: string[]): Release[] {
  const published = newestOfEachMinor(distribution, tags);
  const patched = listed.map((release): Release => {
    const version = published.find((each) => minorOf(each) === minorOf(release.version));
    return version && semver.compareBuild(version, release.version) > 0
      ? { version, packaged: release.packaged }
      : release;
  });
  const newest = patched.at(-1)?.version ?? '0.0.0';
  return [
    ...patched,
    ...published.filter((version) => semver.compareBuild(version, newest) > 0).map((version) => ({ version })),
  ];
}
