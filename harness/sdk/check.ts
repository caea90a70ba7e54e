import { fileURLToPath } from 'node:url';
import type { Platform } from './connection.ts';
import type { Fixtures } from './fixtures.ts';
import { driverProfiles } from './volumes.ts';

/**
 * What a check can need: a platform, if it is a promise of only one; a driver or a program that seatrial installs; or
 * - `second-node`;
 * - `control-planes`: `controlPlanes: 3`, or an external cluster with the hook `stopNode`;
 * - `own-storage`: the StorageClasses or CSI plugins that the target names;
 * - `storage`: those, the default StorageClass and, on a disposable cluster, the driver `witness-storage`;
 * - `expansion`, `snapshots`: the sidecars for that, beside `witness-storage`;
 * - `topology`: the driver `witness-topology`, on a disposable cluster;
 * - `add-ons`: the manifests, charts or jobs that the target names;
 * - `load-balancer`: a real one, which the target must ask for;
 * - `kubelet-api`: a probe pod on each node, which calls its kubelet;
 * - `disposable`: permission to make cluster-wide changes or credentials;
 * - `upgrade`: a cluster that is still to be upgraded. Such checks run before all others.
 */
export const allNeeds = [
  'kubernetes',
  'nomad',
  ...driverProfiles,
  'probe',
  'cloud',
  'load-balancer',
  'second-node',
  'control-planes',
  'own-storage',
  'storage',
  'expansion',
  'snapshots',
  'topology',
  'add-ons',
  'kubelet-api',
  'disposable',
  'upgrade',
] as const;
export type Need = (typeof allNeeds)[number];

/** An upstream bug that makes a check a known failure, on the releases that have it and for one finding only. */
export interface KnownBug {
  platform: Platform;
  /** A semver range of the releases that have it. */
  versions: string;
  /** Set when it is the kubelet's release that counts, not the API server's. */
  in?: 'kubelet';
  /** The key of the finding that it causes. */
  finding: string;
  reference: string;
}

export interface CheckInfo {
  /** `area/promise-in-words`. */
  id: string;
  title: string;
  /** What breaks for users when the promise is not kept. */
  why: string;
  /** Where to look when it fails. Findings bring a more exact fix where the evidence gives one. */
  fix: string;
  reference?: string;
  needs: Need[];
  /** When this check cannot finish and one of these has failed, it is skipped and names that failure. */
  dependsOn?: string[];
  /** The most volumes that it makes of each of the user's classes or plugins. An external cluster's owner is told the sum. */
  volumes?: number | 'one for each node';
  /** Restarts or stops something. Runs last and alone. */
  disruptive?: boolean;
  /** Disruptive checks with the same word here run together, so that `once` can give them one disruption. */
  disruption?: string;
  /** Looks back at the whole run, so it begins when all other checks have ended, the disruptive ones too. */
  afterAll?: boolean;
  knownBugs?: KnownBug[];
  /** Why no setting can break this promise. Its judgment is tested against a wrong observation instead. */
  onlyAPatchBreaks?: string;
}

export interface Check extends CheckInfo {
  /** Where it is declared. */
  location: { file: string; line: number; column: number };
  /** Returns what was observed, in a sentence. */
  run(fixtures: Fixtures): Promise<string>;
}

const ID = /^[a-z0-9]+(-[a-z0-9]+)*\/[a-z0-9]+(-[a-z0-9]+)*$/;

/** The first place on the stack that is outside this file. */
function callerLocation(): Check['location'] {
  const frames = [...(new Error().stack ?? '').matchAll(/ \(?((?:file:\/\/|[A-Z]:)?[/\\].*):(\d+):(\d+)\)?$/gm)];
  const [, file = '', line, column] = frames.find((frame) => frame[1] !== frames[0]?.[1]) ?? [];
  return { file: file.startsWith('file:') ? fileURLToPath(file) : file, line: Number(line), column: Number(column) };
}

/** Declares a check. It registers nothing: a check is a value. */
export function check(info: CheckInfo, run: Check['run']): Check {
  if (!ID.test(info.id)) throw new Error(`The check id "${info.id}" is not of the form area/promise-in-words.`);
  return { ...info, location: callerLocation(), run };
}

/** Declares a check for each row. `observe` runs once, for the rows that were selected, and each row is judged alone. */
export function table<Row extends CheckInfo, Seen>(
  rows: Row[],
  observe: (fixtures: Fixtures, rows: Row[]) => Promise<Seen>,
  judge: (row: Row, seen: Seen, fixtures: Fixtures) => string | Promise<string>,
): Check[] {
  const shared = (fixtures: Fixtures): Promise<Seen> =>
    observe(
      fixtures,
      rows.filter((row) => fixtures.selected(row.id)),
    );
  return rows.map((row) => check(row, async (fixtures) => judge(row, await fixtures.once(shared), fixtures)));
}

export function areaOf(id: string): string {
  return id.includes('/') ? id.slice(0, id.indexOf('/')) : 'other';
}

/** The one platform that makes this promise, or undefined when both do. */
export function platformOf(info: CheckInfo): Platform | undefined {
  return info.needs.find((need) => need === 'kubernetes' || need === 'nomad');
}
