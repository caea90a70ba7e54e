import { allChecks, allFaults } from '../../suites/index.ts';
import { platformOf, type Check, type CheckInfo } from '../sdk/check.ts';
import type { Platform } from '../sdk/connection.ts';
import { matcher } from '../sdk/selection.ts';
import { configurationFile } from '../config/location.ts';
import type { Control } from '../sdk/control.ts';
import { previousMinor, resolveTarget } from '../config/catalogue.ts';
import type { Fault } from '../sdk/fault.ts';

export interface CheckDescription extends Omit<CheckInfo, 'onlyAPatchBreaks'> {
  platforms: Platform[];
  /** Ids of faults, releases that have a bug, or why only a patched program could break it. */
  provenBy: string[];
}

type FaultDescription = Pick<Fault, 'id' | 'title' | 'report' | 'distributions' | 'breaks'> & {
  selfTest: boolean;
  /** The release to upgrade from, where the fault shows only in an upgrade. */
  upgradeFrom?: string;
};

type ControlDescription = Pick<Control, 'id' | 'title' | 'distributions'> & {
  /** Whether it is checked as a cluster that seatrial did not start. */
  external: boolean;
  /** The checks that have no verdict with it. */
  skipped: string[];
  unsupported: string[];
};

export function describeCheck(check: Check): CheckDescription {
  const { id, title, why, fix, reference, needs, dependsOn, disruptive = false, knownBugs, onlyAPatchBreaks } = check;
  const platform = platformOf(check);
  const provenBy = [
    // A fault's glob may fit a user's check, but nobody has proven it on that one.
    ...allFaults.filter(({ breaks }) => allChecks.includes(check) && matcher(breaks)(id)).map((fault) => fault.id),
    ...(knownBugs ?? []).map((bug) => `release: ${bug.platform} ${bug.versions}`),
    ...(onlyAPatchBreaks === undefined
      ? []
      : [`only a patched binary, so tested on a wrong observation: ${onlyAPatchBreaks}`]),
  ];
  const platforms: Platform[] = platform ? [platform] : ['kubernetes', 'nomad'];
  return { id, title, why, fix, reference, platforms, needs, dependsOn, disruptive, knownBugs, provenBy };
}

const idsMatching = (globs: string[], checks: Check[]): string[] => checks.map(({ id }) => id).filter(matcher(globs));

export function describeFault(fault: Fault): FaultDescription {
  const { id, title, report, selfTest = false, distributions } = fault;
  const breaks = idsMatching(fault.breaks, allChecks);
  return {
    id,
    title,
    report,
    selfTest,
    distributions,
    breaks,
    upgradeFrom: fault.upgraded && previousMinor(resolveTarget(distributions[0])),
  };
}

export function describeControl({ id, title, distributions, external, exceptions = [] }: Control): ControlDescription {
  const platform = distributions[0] === 'nomad' ? 'nomad' : 'kubernetes';
  const own = allChecks.filter((check) => (platformOf(check) ?? platform) === platform);
  const checksThatAre = (outcome: 'skipped' | 'unsupported'): string[] => {
    const globs = exceptions.flatMap((one) => (one.outcome === outcome ? one.checks : []));
    return idsMatching(globs, own);
  };
  const [skipped, unsupported] = [checksThatAre('skipped'), checksThatAre('unsupported')];
  return { id, title, distributions, external: external !== undefined, skipped, unsupported };
}

/** With those that the configuration adds. Its parser and schema are loaded only if there is a file for them. */
export async function knownChecks(config: string | undefined): Promise<Check[]> {
  if (configurationFile(config) === undefined) return allChecks;
  const { loadConfiguration } = await import('../config/configuration.ts');
  const { loadChecks } = await import('../playwright/load-checks.ts');
  return loadChecks(loadConfiguration(config).suites);
}
