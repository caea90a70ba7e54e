import { distributionNames, distributionOf, type DistributionName } from '../distributions/registry.ts';
import { isMinor, minorOf } from '../distributions/release.ts';
import { didYouMean } from './spelling.ts';
import type { Target } from './target.ts';
import { UsageError } from '../process/usage-error.ts';

/** The stock releases. For each distribution, the newest is last. */
export const releases = distributionNames.flatMap((distribution) =>
  distributionOf(distribution).releases.map((release) => ({
    distribution,
    minor: minorOf(release.version),
    ...release,
  })),
);

/** The newest is last. */
export const minorsOf = (distribution: DistributionName): string[] =>
  releases.filter((each) => each.distribution === distribution).map(({ minor }) => minor);

/** Undefined where the makers' image is no node. */
export function officialNodeImage(release: Pick<Target, 'distribution' | 'version'>): string | undefined {
  const makers = distributionOf(release.distribution);
  return makers.officialImageIsNode ? makers.officialImage(release.version) : undefined;
}

/** The two halves of `kind@v1.34`. */
export function splitTarget(
  written: string,
  names: string[] = [],
): { distribution: DistributionName; wanted?: string } {
  const [, word = '', wanted] = /^([^@]*)(?:@v?(.*))?$/s.exec(written.toLowerCase()) ?? [];
  const distribution = distributionNames.find((each) => each === word);
  if (distribution !== undefined) return { distribution, wanted };
  const sentences = [
    `Unknown target ${JSON.stringify(written)}.`,
    didYouMean(word, [...names, ...distributionNames]),
    `The distributions are ${distributionNames.join(', ')}, as in kind@1.34.`,
    names.length > 0 ? `The configuration has ${names.join(', ')}.` : '',
  ];
  throw new UsageError(sentences.filter((sentence) => sentence !== '').join(' '));
}

/** The full version that a minor stands for, or the newest. Any other full version or minor stays as it is. */
export function fullVersionOf(distribution: DistributionName, wanted: string | undefined): string | undefined {
  const minor = wanted ?? minorsOf(distribution).at(-1);
  const listed = releases.findLast((each) => each.distribution === distribution && each.minor === minor);
  if (!listed && isMinor(wanted ?? '')) return wanted;
  return listed?.version ?? distributionOf(distribution).parseVersion(wanted ?? '');
}

export function knownVersions(distribution: DistributionName): string {
  return `${distribution} has ${minorsOf(distribution).join(', ')}, or a full version such as ${distribution}@v${fullVersionOf(distribution, undefined)}.`;
}

/** Reads `kind`, `kind@1.34` or `k3s@v1.32.4-rc1+k3s1`. */
export function resolveTarget(written: string): Target {
  const { distribution, wanted } = splitTarget(written);
  const version = fullVersionOf(distribution, wanted);
  if (version === undefined) {
    throw new UsageError(`Unknown version in ${JSON.stringify(written)}. ${knownVersions(distribution)}`);
  }
  const minor = minorOf(version);
  return {
    name: `${distribution}-${(wanted ?? minor) === minor ? minor : version.replace('+', '-')}`,
    written,
    rerun: [written],
    csiDriver: 'auto',
    ownStorage: [],
    imagePullSecrets: [],
    distribution,
    version,
    controlPlanes: 1,
    workers: 1,
    args: { apiServer: [], controllerManager: [], scheduler: [], kubelet: [], server: [], agent: [] },
    files: {},
    images: [],
    manifests: [],
    charts: [],
    jobs: [],
    agentConfig: [],
  };
}

/** The catalogue's minor before this one. */
export function previousMinor({ distribution, version }: Target): string | undefined {
  const minors = minorsOf(distribution);
  return minors[minors.indexOf(minorOf(version)) - 1];
}

/** The newest release of each distribution. */
export function defaultTargets(): Target[] {
  return distributionNames.map((distribution) => {
    const [newest, ...older] = minorsOf(distribution).toReversed();
    const olderReleases = older.map((minor) => {
      const { name, version, written } = resolveTarget(`${distribution}@${minor}`);
      return { name, version, written };
    });
    return { ...resolveTarget(`${distribution}@${newest}`), olderReleases };
  });
}
