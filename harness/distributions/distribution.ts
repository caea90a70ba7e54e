import type { Settings } from '../config/schema.ts';
import type { Build, ComponentArgs } from '../config/target.ts';
import type { Engine } from '../containers/engine.ts';
import type { GoProgram } from '../containers/images/go.ts';
import type { Image } from '../containers/images/image.ts';
import type { Architecture } from '../containers/info.ts';
import type { Progress } from '../process/progress.ts';
import type { Capabilities, Platform } from '../sdk/connection.ts';
import type { Infrastructure, StartedCluster } from './infrastructure.ts';
import type { Release } from './release.ts';

/** What the configuration must know of a distribution, or of the external clusters of one platform. */
export interface TargetType {
  /** Completes "The target is …". */
  title: string;
  platform: Platform;
  /** The configuration keys that it takes, beside those that config/fit.ts gives to whole groups. */
  keys: (keyof Settings)[];
  args: (keyof ComponentArgs)[];
}

/**
 * A way to start clusters. To add one, make a folder that exports this, and list it in registry.ts. Every command
 * loads it, so it imports its images and its start only on demand.
 */
export interface Distribution extends TargetType {
  /** The newest is last. */
  releases: Release[];
  /** A full version as `releases` spell it, or undefined if this is none. */
  parseVersion: (written: string) => string | undefined;
  /** Its makers' image of a version. */
  officialImage: (version: string) => string;
  /** False if that image only holds the program, and a node has to be assembled around it. */
  officialImageIsNode: boolean;
  /** Its nodes do not start on a rootless engine. */
  needsRoot: boolean;
  /** The programs that `binaries` may hold. */
  programs: string[];
  /** The programs that its start runs on this machine. `images --save` carries them. */
  tools?: GoProgram[];
  /** Beside those of every cluster that seatrial starts. */
  capabilities: Pick<Capabilities, 'auditLog' | 'secondClient'>;
  loadImageBuilder(): Promise<ImageBuilder>;
  /** Runs while the images are being made, so it may build its tools. */
  loadStart(engine: Engine, progress: Progress): Promise<Start>;
}

/** How a stock release becomes a node where its makers' image cannot be had, or is no node. */
export interface Assembly {
  name: string;
  tag(version: string, architecture: Architecture): Promise<string>;
  assemble(engine: Engine, version: string, progress: Progress): Promise<Image>;
}

export interface ImageBuilder {
  /** Absent if no package source has the distribution. */
  assembly?: Assembly;
  fromBinaries(engine: Engine, build: Build & { binaries: string }, progress: Progress): Promise<Image>;
  /** Absent if the user's image is a node as it is. */
  fromImage?(engine: Engine, image: Image, progress: Progress): Promise<Image>;
  /** The image of pods' sandboxes, if these nodes hold none. */
  pause?(engine: Engine, nodes: Image[], progress: Progress): Promise<Image | undefined>;
}

/** The images of one cluster. */
export interface NodeImages {
  /** What the nodes start from: the target's own build, or its `upgradeFrom`. */
  start: Image;
  /** With `upgradeFrom`: the target's own build, which the cluster is upgraded to. */
  upgrade?: Image;
  /** With `kubeletVersion`: the release that the workers' kubelets come from. An upgrade leaves those alone. */
  kubelets?: Image;
  pause?: Image;
  /** With several control planes. */
  loadBalancer?: Image;
}

/** Starts the nodes and waits for the cluster. The caller removes them, also after a failure. */
export type Start = (infra: Infrastructure, images: NodeImages) => Promise<StartedCluster>;
