import { distributionNames, distributionOf, type DistributionName } from '../distributions/registry.ts';
import { minorOf } from '../distributions/release.ts';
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

/** Undefined where the makers' image is no node. */
export function officialNodeImage({
  distribution,
  version,
}: Pick<Target, 'distribution' | 'version'>): string | undefined {
  const makers = distributionOf(distribution);
  return makers.officialImageIsNode ? makers.officialImage(version) : undefined;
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

/** The full version that a minor stands for, or the newest. A full version need not be in the catalogue. */
export function fullVersionOf(distribution: DistributionName, wanted: string | undefined): string | undefined {
  const listed = releases.findLast(
    (each) => each.distribution === distribution && (wanted ?? each.minor) === each.minor,
  );
  return listed?.version ?? distributionOf(distribution).parseVersion(wanted ?? '');
}

export function knownVersions(distribution: DistributionName): string {
  const minors = releases.filter((each) => each.distribution === distribution).map((each) => each.minor);
  return `${distribution} has ${minors.join(', ')}, or a full version such as ${distribution}@v${fullVersionOf(distribution, undefined)}.`;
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
    workers: 1,
    args: { apiServer: [], controllerManager: [], kubelet: [], server: [], agent: [] },
    files: {},
    manifests: [],
    agentConfig: [],
  };
}

/** The catalogue's minor before the newest. */
export function previousMinor(distribution: DistributionName): string | undefined {
  return releases.filter((each) => each.distribution === distribution).at(-2)?.minor;
}

/** The newest release of each distribution. */
export function defaultTargets(): Target[] {
  return distributionNames.map((distribution) =>
    resolveTarget(`${distribution}@${releases.findLast((each) => each.distribution === distribution)?.minor}`),
  );
}
