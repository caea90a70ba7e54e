import { allChecks, allControls, allFaults } from '../../suites/index.ts';
import { platformOf, type Check, type CheckInfo } from '../sdk/check.ts';
import type { Platform } from '../sdk/connection.ts';
import { matcher } from '../sdk/selection.ts';
import { configurationFile } from '../config/location.ts';
import type { Control } from '../sdk/control.ts';
import { usualUpgrade } from '../run/change-choice.ts';
import type { Fault } from '../sdk/fault.ts';

export interface CheckDescription extends Omit<CheckInfo, 'onlyAPatchBreaks'> {
  platforms: Platform[];
  /** Ids of faults, releases that have a bug, or why only a patched program could break it. */
  provenBy: string[];
}

export type FaultDescription = Pick<Fault, 'id' | 'title' | 'report' | 'distributions' | 'breaks'> & {
  selfTest: boolean;
  /** The release to upgrade from, where the fault shows only in an upgrade. */
  upgradeFrom?: string;
};

export type ControlDescription = Pick<Control, 'id' | 'title' | 'distributions'> & {
  /** Whether it is checked as a cluster that seatrial did not start. */
  external: boolean;
  /** The checks that have no verdict with it. */
  skipped: string[];
  unsupported: string[];
};

const breakers = allFaults.map(({ id, breaks }) => ({ id, breaks: matcher(breaks) }));

function describeCheck(check: Check): CheckDescription {
  const { id, title, why, fix, reference, needs, dependsOn, disruptive = false, knownBugs, onlyAPatchBreaks } = check;
  const platform = platformOf(check);
  const provenBy = [
    // A fault's glob may fit a user's check, but nobody has proven it on that one.
    ...breakers.filter(({ breaks }) => allChecks.includes(check) && breaks(id)).map((fault) => fault.id),
    ...(knownBugs ?? []).map((bug) => `release: ${bug.platform} ${bug.versions}`),
    ...(onlyAPatchBreaks === undefined
      ? []
      : [`only a patched binary, so tested on a wrong observation: ${onlyAPatchBreaks}`]),
  ];
  const platforms: Platform[] = platform ? [platform] : ['kubernetes', 'nomad'];
  return { id, title, why, fix, reference, platforms, needs, dependsOn, disruptive, knownBugs, provenBy };
}

export const checkDescriptions = allChecks.map(describeCheck);

export const faultDescriptions = allFaults.map((fault): FaultDescription => {
  const { id, title, report, selfTest = false, distributions } = fault;
  const breaks = checkDescriptions.filter(({ provenBy }) => provenBy.includes(id)).map((check) => check.id);
  return { id, title, report, selfTest, distributions, breaks, upgradeFrom: usualUpgrade(fault) };
});

export const controlDescriptions = allControls.map((control): ControlDescription => {
  const { id, title, distributions, external, exceptions = [] } = control;
  const platform = distributions[0] === 'nomad' ? 'nomad' : 'kubernetes';
  const checksThatAre = (outcome: 'skipped' | 'unsupported'): string[] => {
    const isExcepted = matcher(exceptions.filter((one) => one.outcome === outcome).flatMap(({ checks }) => checks));
    return checkDescriptions
      .filter((one) => one.platforms.includes(platform) && isExcepted(one.id))
      .map((one) => one.id);
  };
  const [skipped, unsupported] = [checksThatAre('skipped'), checksThatAre('unsupported')];
  return { id, title, distributions, external: external !== undefined, skipped, unsupported };
});

export interface Descriptions {
  checks: CheckDescription[];
  faults: FaultDescription[];
  controls: ControlDescription[];
}

/** With the checks that the configuration adds. Its parser and schema are loaded only if there is a file for them. */
export async function descriptions(config: string | undefined): Promise<Descriptions> {
  const builtIn = { checks: checkDescriptions, faults: faultDescriptions, controls: controlDescriptions };
  if (configurationFile(config) === undefined) return builtIn;
  const { loadConfiguration } = await import('../config/configuration.ts');
  const { loadChecks } = await import('../playwright/load-checks.ts');
  return { ...builtIn, checks: (await loadChecks(loadConfiguration(config).suites)).map(describeCheck) };
}
