import { didYouMean } from './spelling.ts';
import { distributions, type DistributionName, type Target } from './target.ts';
import { UsageError } from './usage-error.ts';

export interface Release {
  distribution: DistributionName;
  minor: string;
  version: string;
  /** The digest of the official image of `version`. Tags get pushed again. */
  digest?: string;
  /** The patch release of this minor that conda-forge has, where it is not `version`. */
  packaged?: string;
}

function release(distribution: DistributionName, version: string, more: Partial<Release> = {}): Release {
  return { distribution, minor: version.split('.', 2).join('.'), version, ...more };
}

/** For each distribution, the newest is last. */
export const releases: Release[] = [
  release('kind', '1.29.14', {
    packaged: '1.29.4',
    digest: 'sha256:8703bd94ee24e51b778d5556ae310c6c0fa67d761fae6379c8e0bb480e6fea29',
  }),
  release('kind', '1.30.13', {
    packaged: '1.30.3',
    digest: 'sha256:397209b3d947d154f6641f2d0ce8d473732bd91c87d9575ade99049aa33cd648',
  }),
  release('kind', '1.31.14', {
    packaged: '1.31.4',
    digest: 'sha256:6f86cf509dbb42767b6e79debc3f2c32e4ee01386f0489b3b2be24b0a55aac2b',
  }),
  release('kind', '1.32.11', {
    packaged: '1.32.3',
    digest: 'sha256:5fc52d52a7b9574015299724bd68f183702956aa4a2116ae75a63cb574b35af8',
  }),
  release('kind', '1.33.7', {
    packaged: '1.33.4',
    digest: 'sha256:d26ef333bdb2cbe9862a0f7c3803ecc7b4303d8cea8e814b481b09949d353040',
  }),
  release('kind', '1.34.3', { digest: 'sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48' }),
  ...['1.29.15+k3s1', '1.30.14+k3s2', '1.31.14+k3s1', '1.32.13+k3s1', '1.33.13+k3s1', '1.34.2+k3s1'].map((version) =>
    release('k3s', version),
  ),
  ...['1.3.14', '1.4.9', '1.5.6', '1.6.3', '1.7.7', '1.9.7', '1.11.3'].map((version) => release('nomad', version)),
];

/** The official images of the programs that run inside a cluster. */
export const officialPrograms = {
  'csi-hostpath': 'registry.k8s.io/sig-storage/hostpathplugin:v1.17.1',
  'csi-registrar': 'registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.17.0',
  'csi-attacher': 'registry.k8s.io/sig-storage/csi-attacher:v4.12.0',
  'csi-provisioner': 'registry.k8s.io/sig-storage/csi-provisioner:v6.3.0',
} as const;

/** The images that seatrial builds in or on, where there is a registry. */
export const officialBases = { debian: 'debian:13-slim', go: 'golang:1.26' } as const;

type Version = Pick<Target, 'distribution' | 'version'>;

function releaseOf({ distribution, version }: Version): Release | undefined {
  return releases.find((each) => each.distribution === distribution && each.version === version);
}

/** Nomad has none: its makers' image holds no Docker daemon, so it cannot be a node. */
export function officialNodeImage(target: Version): string | undefined {
  if (target.distribution === 'nomad') return undefined;
  if (target.distribution === 'k3s') return `rancher/k3s:v${target.version.replace('+', '-')}`;
  const digest = releaseOf(target)?.digest;
  return `kindest/node:v${target.version}${digest === undefined ? '' : `@${digest}`}`;
}

/** The image that Nomad's binary is taken from. */
export function officialNomadImage(version: string): string {
  return `hashicorp/nomad:${version}`;
}

/** The version to assemble a node from. Another patch release stands in only when none was asked for by name. */
export function packagedVersion(target: Version & Pick<Target, 'written'>): string {
  if (target.written.includes(target.version)) return target.version;
  return releaseOf(target)?.packaged ?? target.version;
}

const fullVersion = /^\d{1,3}\.\d{1,3}\.\d{1,3}(-[a-z0-9][a-z0-9.]{0,20})?$/;

function normalVersion(distribution: DistributionName, version: string): string | undefined {
  if (distribution !== 'k3s') return fullVersion.test(version) ? version : undefined;
  // Image tags write the "+" as "-".
  const [, upstream = '', build] = /^(.*)[+-](k3s\d{1,2})$/.exec(version) ?? [];
  return fullVersion.test(upstream) ? `${upstream}+${build}` : undefined;
}

/** The two halves of `kind@v1.34`. */
export function splitTarget(
  written: string,
  names: string[] = [],
): { distribution: DistributionName; wanted?: string } {
  const [, word = '', wanted] = /^([^@]*)(?:@v?(.*))?$/s.exec(written.toLowerCase()) ?? [];
  const distribution = distributions.find((each) => each === word);
  if (distribution !== undefined) return { distribution, wanted };
  const sentences = [
    `Unknown target ${JSON.stringify(written)}.`,
    didYouMean(word, [...names, ...distributions]),
    `The distributions are ${distributions.join(', ')}, as in kind@1.34.`,
    names.length > 0 ? `The configuration has ${names.join(', ')}.` : '',
  ];
  throw new UsageError(sentences.filter((sentence) => sentence !== '').join(' '));
}

/** The full version that a minor stands for, or the newest. A full version need not be in the catalogue. */
export function fullVersionOf(distribution: DistributionName, wanted: string | undefined): string | undefined {
  const listed = releases.findLast(
    (each) => each.distribution === distribution && (wanted ?? each.minor) === each.minor,
  );
  return listed?.version ?? normalVersion(distribution, wanted ?? '');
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
  const minor = version.split('.', 2).join('.');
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
  return distributions.map((distribution) =>
    resolveTarget(`${distribution}@${releases.findLast((each) => each.distribution === distribution)?.minor}`),
  );
}
