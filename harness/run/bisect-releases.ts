import { minorsOf } from '../config/catalogue.ts';
import type { Target } from '../config/target.ts';
import { compareVersions } from '../report/releases.ts';
import { UsageError } from '../process/usage-error.ts';

type Release = Pick<Target, 'distribution' | 'version' | 'written'>;

function numbersOf(version: string): { major: number; minor: number; patch: number } {
  const [major = 0, minor = 0, patch = 0] = version.split(/[.+-]/, 3).map(Number);
  return { major, minor, patch };
}

const numbersFrom = (first: number, last: number): number[] =>
  Array.from({ length: last - first + 1 }, (_, index) => first + index);

/** Also those that the catalogue lacks: they were released, so the change may be in one of them. */
function minorsBetween(older: Release, newer: Release): string[] {
  const [low, high] = [numbersOf(older.version), numbersOf(newer.version)];
  const listed = minorsOf(older.distribution).map(numbersOf);
  return numbersFrom(low.major, high.major).flatMap((major) => {
    const first = major === low.major ? low.minor + 1 : 0;
    const last = major === high.major ? high.minor - 1 : (listed.findLast((one) => one.major === major)?.minor ?? -1);
    return numbersFrom(first, last).map((minor) => `${major}.${minor}`);
  });
}

function patchesBetween(older: Release, newer: Release): string[] {
  // Which patch release a minor stands for depends on the sources that the machine has.
  const vague = [older, newer].find(({ written }) => !/\.\d+\./.test(written));
  if (vague) {
    const example = `${vague.distribution}@${vague.version}`;
    throw new UsageError(`To bisect within one minor version, write ${vague.written} in full, as in ${example}.`);
  }
  const [{ major, minor, patch }, high] = [numbersOf(older.version), numbersOf(newer.version)];
  // A release comes after its candidates, and each of k3s's has a first build.
  const first = /^[\d.]+-/.test(older.version) ? patch : patch + 1;
  const build = older.version.includes('+k3s') ? '+k3s1' : '';
  return numbersFrom(first, high.patch - 1).map((each) => `${major}.${minor}.${each}${build}`);
}

/** The stock releases between two of one distribution, in order from `first` to `last`, as a command line names them. */
export function releasesBetween(first: Release, last: Release): string[] {
  if (compareVersions(first.version, last.version) > 0) return releasesBetween(last, first).toReversed();
  const [low, high] = [numbersOf(first.version), numbersOf(last.version)];
  const between = low.major === high.major && low.minor === high.minor ? patchesBetween : minorsBetween;
  return between(first, last).map((version) => `${first.distribution}@${version}`);
}
