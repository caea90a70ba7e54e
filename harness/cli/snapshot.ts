// Loading every suite and fault takes several times Node's own start, so the build stores their descriptions.
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import type { Configuration } from '../config/configuration.ts';
import { configurationFile } from '../config/location.ts';
import type { CheckDescription, ControlDescription, FaultDescription } from './descriptions.ts';

export interface Descriptions {
  checks: CheckDescription[];
  faults: FaultDescription[];
  controls: ControlDescription[];
}

const SNAPSHOT = new URL('descriptions.json', import.meta.url);
/** The compiler rewrites this whenever it has changed anything. An installed package has none. */
const COMPILED = new URL('../../.tsbuildinfo', import.meta.url);

const modified = (file: URL): number => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? -1;

async function describe(suites: string[]): Promise<Descriptions> {
  const { controlDescriptions, describeChecks, faultDescriptions } = await import('./descriptions.ts');
  return { checks: await describeChecks({ suites }), faults: faultDescriptions, controls: controlDescriptions };
}

export async function writeSnapshot(): Promise<void> {
  writeFileSync(SNAPSHOT, JSON.stringify(await describe([])));
}

/** Loads the parser and the schema only if there is a file for them. */
export async function configurationIfAny(given: string | undefined): Promise<Configuration | undefined> {
  if (configurationFile(given) === undefined) return undefined;
  return (await import('../config/configuration.ts')).loadConfiguration(given);
}

/** The built-in checks, faults and controls, and the checks that the configuration adds. */
export async function descriptions(config: string | undefined): Promise<Descriptions> {
  const suites = (await configurationIfAny(config))?.suites ?? [];
  const usable = suites.length === 0 && modified(SNAPSHOT) > modified(COMPILED);
  return usable ? JSON.parse(readFileSync(SNAPSHOT, 'utf8')) : describe(suites);
}
