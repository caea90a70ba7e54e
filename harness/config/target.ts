import type { OwnSettings } from '../sdk/own-storage.ts';
import type { DistributionName } from '../distributions/registry.ts';
import type { CloudSource, InstalledCloud } from '../sdk/cloud-source.ts';
import type { PodDefaults } from '../sdk/deployment.ts';
import type { Identity } from '../platforms/kubernetes/access/bindings.ts';
import type { Timeouts } from '../process/timeouts.ts';

export type { DistributionName };

/** The version of a user's build that states none, until its cluster has reported one. */
export const UNKNOWN_VERSION = 'unknown';

/** How many minors a kubelet may be behind its API server. */
export const MAX_KUBELET_SKEW = 3;

/** A name that can be a folder of the results, beside the matrix files. */
export const FOLDER_NAME = /^(?!matrix\.(md|json|html)$)\w[\w.+@-]{0,99}$/;

/** Extra command-line flags for each component, each written `--name=value`. */
export interface ComponentArgs {
  apiServer: string[];
  controllerManager: string[];
  scheduler: string[];
  kubelet: string[];
  /** k3s server, or Nomad's dev agent. */
  server: string[];
  /** k3s agent, or Nomad's client. */
  agent: string[];
}

/** What nodes are made from: a stock release, or the user's image or binaries. */
export interface Build {
  /** A full version, without a leading "v": `1.34.3`, `1.34.2+k3s1`. A minor only until a registry has been asked for it. */
  version: string;
  /** How the user asked for it: `kind@1.34`. Another patch release stands in only for a minor. */
  written: string;
  /** An image's name, or the absolute path of an archive. */
  image?: string;
  /** The absolute path of a program, or of a folder of programs. */
  binaries?: string;
}

/** What can be asked of any cluster, whoever started it. Every path on this machine is absolute. */
export interface Subject {
  /** Names the results folder and the matrix column: `kind-1.34`. */
  name: string;
  /** The arguments of `seatrial run` that select it again. */
  rerun: string[];
  csiDriver: 'auto' | 'hostpath' | 'witness';
  kubeletDirectory?: string;
  /** The user's own StorageClasses or Nomad CSI plugins, to be judged too. */
  ownStorage: string[];
  /** The size to ask for, by the name of one of those. */
  ownSizes?: Record<string, string>;
  /** What else it says of one of those, by its name. */
  ownSettings?: Record<string, OwnSettings>;
  podDefaults?: PodDefaults;
  /** Further credentials that every node holds. */
  nodeIdentities?: Identity[];
  timeouts?: Timeouts;
  /** The user's chart or manifests, in place of ours. */
  cloudController?: CloudSource;
  installedCloudController?: InstalledCloud;
  /** Where images are pulled from, in place of their makers' registries. */
  registry?: string;
  imagePullSecrets: string[];
}

/** A Helm chart to install. Its paths are absolute. */
export interface Chart {
  chart: string;
  values: string[];
  namespace: string;
  release: string;
}

/** A cluster to start. Faults change one of these; the clusters know no fault. */
export interface Target extends Subject, Build {
  distribution: DistributionName;
  controlPlanes: 1 | 3;
  workers: number;
  args: ComponentArgs;
  /** Files to put on every node before it starts: content by absolute path. */
  files: Record<string, string>;
  /** For the add-ons: each the absolute path of an archive, or a name with a tag. */
  images: string[];
  /** Kubernetes: files or folders of manifests, applied before any check. */
  manifests: string[];
  /** Kubernetes: installed after those. */
  charts: Chart[];
  /** Nomad: files of jobs, submitted before any check. */
  jobs: string[];
  /** kind only: the user's kind configuration, which seatrial's own is merged into. */
  kindConfig?: Record<string, unknown>;
  /** Nomad only: more configuration for every agent, as JSON documents. The user's HCL files are among `files`. */
  agentConfig: Record<string, unknown>[];
  /** The older release that the workers' kubelets run. */
  kubeletVersion?: Build;
  /** The cluster starts as this, and is upgraded in place. */
  upgradeFrom?: Build;
  /** Where it names no version: what it may become on a machine that has no source for the newest. The newest first. */
  olderReleases?: Pick<Target, 'name' | 'version' | 'written'>[];
}

export const hookNames = [
  'loadImages',
  'restartKubelet',
  'rebootNode',
  'rejoinNode',
  'rotateCertificates',
  'stopNode',
  'resumeNode',
  'upgrade',
  'auditLog',
  'exec',
] as const;
export type HookName = (typeof hookNames)[number];

export type Address =
  | {
      platform: 'kubernetes';
      /** Merged as kubectl merges `KUBECONFIG`. */
      kubeconfigs: string[];
      context: string;
    }
  | { platform: 'nomad'; url: string; namespace?: string; datacenters: string[] };

/** A cluster that seatrial did not start. */
export interface ExternalTarget extends Subject {
  address: Address;
  /** Allows privileged, cluster-wide and disruptive checks. */
  disposable: boolean;
  /** A directory that has the same path and the same content on every node. */
  sharedDirectory?: string;
  /** Each is a program and its first arguments. */
  hooks: Partial<Record<HookName, string[]>>;
  /** Where the hooks run: the folder of the configuration file. */
  directory: string;
}

export type AnyTarget = Target | ExternalTarget;

export function isExternal(target: AnyTarget): target is ExternalTarget {
  return 'address' in target;
}

/** Its own, and those of its `upgradeFrom` and `kubeletVersion`. */
export function buildsOf(target: AnyTarget): Build[] {
  if (isExternal(target)) return [];
  return [target, target.upgradeFrom, target.kubeletVersion].filter((build) => build !== undefined);
}

export function hasAddOns(target: AnyTarget): boolean {
  return !isExternal(target) && [target.manifests, target.charts, target.jobs].some(({ length }) => length > 0);
}

/** Whether it is a release as its makers ship it, with nothing of the user's in it. */
export function isStock(target: AnyTarget): boolean {
  if (isExternal(target) || target.image !== undefined || target.binaries !== undefined) return false;
  const { args, files, images, kindConfig, agentConfig } = target;
  const changes = [...Object.values(args), Object.keys(files), images, agentConfig];
  return kindConfig === undefined && !hasAddOns(target) && changes.every((list: unknown[]) => list.length === 0);
}
