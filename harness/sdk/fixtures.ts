import type { Expect } from '@playwright/test';
import type { Kube } from '../platforms/kubernetes/kube.ts';
import type { HostVolumes } from '../platforms/nomad/host-volumes.ts';
import type { Jobs } from '../platforms/nomad/jobs.ts';
import type { Nomad } from '../platforms/nomad/nomad.ts';
import type { TimeoutName } from '../process/timeouts.ts';
import type { Pending } from '../process/waiting.ts';
import type { Connection } from './connection.ts';
import type { Deployment } from './deployment.ts';
import type { Nodes } from './nodes.ts';
import type { WaitOptions } from './scope.ts';
import type { Volumes } from './volumes.ts';
import type { Workloads } from './workloads.ts';

/** The versions that the cluster reported before and after. */
export interface Upgrade {
  from: string;
  to: string;
}

/**
 * What a check is given. All that it makes through these is removed when it ends. A suite adds its own fixtures to this
 * interface. Asking for a fixture of the other platform is an error: name the platform in `needs`.
 */
export interface Fixtures {
  /** Needs `kubernetes`. */
  kube: Kube;
  /** Needs `nomad`. */
  nomad: Nomad;
  /** Needs `nomad`. */
  jobs: Jobs;
  /** Needs `nomad`. */
  hostVolumes: HostVolumes;
  nodes: Nodes;
  /** Needs a driver, such as `csi`, or `own-storage`. */
  volumes: Volumes;
  /** Needs `probe`, which every driver and `own-storage` bring along. */
  workloads: Workloads;
  /** What the cluster is, and what it allows. */
  cluster: Pick<Connection, 'platform' | 'version' | 'nodes' | 'capabilities' | 'sharedDirectory'>;
  /** The images and drivers that seatrial has put into the cluster, and the target's settings for them. */
  deployment: Readonly<Deployment>;
  /** The user's StorageClasses or CSI plugins that the target names. Needs `own-storage`. */
  ownStorage: string[];

  expect: Expect;
  /**
   * Calls `look` until it returns something other than undefined, null, false or `notYet(seen)`, and returns that.
   * `what` goes on from "Waited 240 s for". At the limit the check is an `error`, unless `diagnose` names a cause.
   */
  waitFor: <T>(what: string, look: () => T | Promise<T>, options?: WaitOptions) => Promise<Exclude<T, Pending>>;
  /** Every time limit in milliseconds, as the configuration and `--timeout-scale` have set it. */
  timeouts: Readonly<Record<TimeoutName, number>>;
  /** Runs `undo` when the check ends, whatever its outcome, last in first out. */
  defer: (undo: () => unknown) => void;
  /** Runs `work` with fixtures that clean up as soon as it ends, and not only when the check does. */
  scoped: <T>(work: (fixtures: Fixtures) => Promise<T>) => Promise<T>;
  /** Keeps a file of evidence. An object is written as JSON. A function is called only if the check fails or errs. */
  attach: (name: string, content: string | object | (() => unknown)) => void;
  /** Adds a remark to the result. Advice never changes an outcome. */
  advise: (text: string) => void;
  /** A new name for an object. On Nomad, only a name with no `prefix` lets the next run find what a killed one left. */
  uniqueName: (prefix?: string) => string;

  /**
   * Calls `observe` once for all the checks of a suite that pass the same function, and gives each the result. What it
   * makes stays until the suite ends, and its evidence and advice go to each of those checks.
   */
  once: <T>(observe: (fixtures: Fixtures) => Promise<T>) => Promise<T>;
  /**
   * Judges each StorageClass or plugin by itself, side by side. Each gets an outcome of its own in the results and the
   * matrix, and begins the keys of its findings. Return what this returns: it passes if one passed and none fell short.
   */
  parts: (names: string[], judge: (name: string) => Promise<string>) => Promise<string>;
  /** Whether the check of that id is part of this run. */
  selected: (id: string) => boolean;
  /** Upgrades the cluster in place, when every check that needs `upgrade` has called this or has ended. */
  upgrade: () => Promise<Upgrade>;
}

/** How a suite makes its fixtures from the others. They are made for every check, so making one must cost nothing. */
export type FixtureDefinitions = { [Name in keyof Fixtures]?: (fixtures: Fixtures) => Fixtures[Name] };
