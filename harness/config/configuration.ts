import { SETTINGS_LIMITS } from './bounded-yaml.ts';
import { requireSoundBuilds } from './builds.ts';
import { requireKeysFit } from './fit.ts';
import { configurationFile } from './location.ts';
import { Origin } from './origin.ts';
import { configurationSchema, type Entry, type Settings } from './schema.ts';
import { validated } from './validation.ts';
import { readYaml, type Reading } from './yaml-file.ts';

const READING: Reading = {
  limits: SETTINGS_LIMITS,
  isNumber: ([, key = '']) => ['workers', 'controlPlanes', 'kindConfig', 'agentConfig'].includes(key),
};

export interface Configuration {
  /** The arguments that select this file again. */
  rerun: string[];
  /** The files that an entry names are looked for only when it is chosen: one machine need not have them all. */
  entries: { entry: Entry; origin: Origin }[];
  /** What every target takes, unless it says otherwise. */
  defaults: Pick<Settings, 'csi' | 'registry' | 'imagePullSecrets' | 'timeouts'>;
  /** Absolute folders of the user's own checks. */
  suites: string[];
}

export function requireValidSettings(settings: Settings, origin: Origin): void {
  requireKeysFit(settings, origin);
  requireSoundBuilds(settings, origin);
}

export function loadConfiguration(given: string | undefined): Configuration {
  const file = configurationFile(given);
  if (file === undefined) return { rerun: [], entries: [], defaults: {}, suites: [] };
  const { data, origin } = readYaml(file, Origin.of(given === undefined ? file : '--config'), READING);
  if (data === null) throw origin.mistake('The file is empty. Start it with "targets:", or remove it.');
  const { targets = [], suites = [], $schema: _, ...defaults } = validated(configurationSchema, data, origin);

  const entries = targets.map((entry, index) => ({ entry, origin: origin.at('targets', index) }));
  // Some file systems do not tell "Staging" from "staging", and the two would share a results folder.
  const named = new Map<string, Origin>();
  for (const { entry, origin: at } of entries) {
    const first = named.get(entry.name.toLowerCase());
    if (first) throw at.at('name').mistake(`The name ${entry.name} is taken, at ${first.describe()}. Rename one.`);
    named.set(entry.name.toLowerCase(), at);
    requireValidSettings(entry, at);
  }
  return {
    rerun: given === undefined ? [] : ['--config', given],
    entries,
    defaults,
    suites: [...new Set(suites.map((folder, index) => origin.at('suites', index).path(folder, 'folder')))],
  };
}
