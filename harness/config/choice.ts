import { distributionNames } from '../distributions/registry.ts';
import { minorsFor } from './builds.ts';
import { resolveTarget, splitTarget } from './catalogue.ts';
import { loadConfiguration, requireValidSettings, type Configuration } from './configuration.ts';
import { KEY_FITS, targetTypeOf } from './fit.ts';
import type { TargetFlags } from './flag-table.ts';
import { argumentsOf, givenFlags, originWithFlags, withFlags } from './flags.ts';
import { Origin } from './origin.ts';
import { targetOf } from './resolution.ts';
import { settingsSchema, type Settings } from './schema.ts';
import { isExternal, type AnyTarget, type Target } from './target.ts';
import { UsageError } from '../process/usage-error.ts';
import { validated } from './validation.ts';

export interface Choice {
  targets: AnyTarget[];
  /** Nobody named them: they are the newest stock releases, and having no source for one is no error. */
  optional: boolean;
  /** Absolute folders of the user's own checks. */
  suites: string[];
}

interface Candidate {
  name?: string;
  /** It is no entry of the configuration, so its name tells its release. */
  isStock?: boolean;
  /** How the command line names it. */
  words: string[];
  settings: Settings;
  origin: Origin;
}

/** `kind-1.34`, `kind-own`, `kind-1.33-to-1.34`, `kind-1.34-kubelet-1.31` */
function nameOf(written: string, { image, binaries, upgradeFrom, kubeletVersion }: TargetFlags): string {
  const { distribution, wanted } = splitTarget(written);
  const own = (image ?? binaries) !== undefined;
  const release = own ? (wanted ?? 'own') : resolveTarget(written).name.slice(distribution.length + 1);
  const bare = (version: string): string => version.replace(/^v/i, '').replace('+', '-');
  const from = upgradeFrom ? [bare(upgradeFrom), 'to'] : [];
  const kubelet = kubeletVersion ? ['kubelet', bare(kubeletVersion)] : [];
  return [distribution, ...from, bare(release), ...kubelet].join('-');
}

function candidateOf(written: string, { entries }: Configuration, flags: TargetFlags): Candidate {
  const found = entries.find(({ entry }) => entry.name.toLowerCase() === written.toLowerCase());
  if (found) return { name: found.entry.name, words: [written], settings: found.entry, origin: found.origin };
  const names = entries.map(({ entry }) => entry.name);
  const { distribution, wanted: version } = splitTarget(written, names);
  const origin = Origin.of(written);
  const name = nameOf(written, flags);
  const settings = validated(settingsSchema, { distribution, version }, origin);
  return { name, isStock: true, words: [written], settings, origin };
}

/** As the first of these minors, with the others to fall back on. With `flags`, its name follows its release. */
function withReleases(target: Target, minors: string[], flags: TargetFlags | undefined): Target {
  const [newest, ...olderReleases] = minors.map((minor) => {
    const { written, version } = resolveTarget(`${target.distribution}@${minor}`);
    return { name: flags ? nameOf(written, flags) : target.name, version, written };
  });
  return newest ? { ...target, ...newest, olderReleases } : target;
}

function requireFlagsFit(candidates: Candidate[], flags: TargetFlags): void {
  for (const { flag, keys } of givenFlags(flags)) {
    const [key = ''] = keys;
    const address = ['kubeconfig', 'context', 'nomadAddress'].includes(key);
    const origin = Origin.of(flag);
    if (key !== 'cloudController' && candidates.length > 1) {
      const names = candidates.flatMap(({ words }) => words);
      throw origin.mistake(`This describes one target. Name one of ${names.join(', ')}.`);
    }
    const [{ name, settings } = { settings: {} }] = candidates;
    if (!address || name === undefined) continue;
    // What a target allows on one cluster, with `disposable` and hooks, must not pass to another.
    const reason = settings.distribution ? `seatrial would start ${name}` : `${name} names another cluster`;
    throw origin.mistake(`This is for an external cluster, and ${reason}. Leave one out.`);
  }
}

function takesCloudController({ settings }: Candidate): boolean {
  const typeName = targetTypeOf(settings);
  return typeName !== undefined && KEY_FITS.cloudController.includes(typeName);
}

export function requireDistinct(targets: AnyTarget[]): void {
  const twice = targets.find(({ name }, index) => targets.findIndex((other) => other.name === name) !== index);
  if (twice) throw new UsageError(`The target ${twice.name} is named twice.`);
}

/**
 * The targets that a command line means. With none named: the external cluster that the flags describe, or else all of
 * the configuration's, or else the newest stock releases. The environment alone never selects a cluster.
 */
export function chooseTargets(
  written: string[],
  flags: TargetFlags & { config?: string; timeoutScale?: number },
): Choice {
  const configuration = loadConfiguration(flags.config);
  const { entries, defaults, suites } = configuration;
  const external = written.length === 0 && (flags.kubeconfig ?? flags.context ?? flags.nomadAddress) !== undefined;
  const optional = written.length === 0 && !external && entries.length === 0;
  const unnamed = optional ? distributionNames : entries.map(({ entry }) => entry.name);
  const candidates: Candidate[] = external
    ? [{ words: [], settings: {}, origin: Origin.of('The flags') }]
    : (written.length > 0 ? written : unnamed).map((one) => candidateOf(one, configuration, flags));
  requireFlagsFit(candidates, flags);

  const targets = candidates.map((candidate) => {
    // Among several targets, a cloud controller is meant for those that can have one.
    const meant = takesCloudController(candidate) || !candidates.some(takesCloudController) ? flags : {};
    const settings = withFlags(candidate.settings, meant);
    const origin = originWithFlags(candidate.origin, meant);
    requireValidSettings(settings, origin);
    const { timeoutScale: scale } = flags;
    const scaling = scale === undefined ? [] : ['--timeout-scale', String(scale)];
    const rerun = [...candidate.words, ...configuration.rerun, ...argumentsOf(meant), ...scaling];
    const timeouts = { ...defaults.timeouts, ...settings.timeouts, ...(scale !== undefined && { scale }) };
    const target = targetOf({ ...defaults, ...settings, timeouts, name: candidate.name }, origin, rerun);
    // The current context may be another one by the time of a rerun.
    if (external && flags.kubeconfig && !flags.context) target.rerun.push('--context', target.name);
    return isExternal(target)
      ? target
      : withReleases(target, minorsFor(settings), candidate.isStock ? flags : undefined);
  });
  requireDistinct(targets);
  return { targets, optional, suites };
}

/** For what only a cluster of seatrial's own allows. */
export function requireStarted(target: AnyTarget, what: string): Target {
  if (!isExternal(target)) return target;
  throw new UsageError(`${what} needs a cluster that seatrial starts, and ${target.name} is an external one.`);
}
