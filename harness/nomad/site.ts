import type { Site } from '../checks/binding.ts';
import type { NomadConnection } from '../checks/connection.ts';
import { Api } from './api.ts';

/** One for each process, shared by its checks. */
export interface NomadSite extends Site<NomadConnection> {
  api: Api;
  /** The plugin's id for each volume, by Nomad's. Nomad forgets it when the volume is deleted. */
  handles: Map<string, string>;
  /** The id of each job that was stopped, with the names of its volumes. */
  stopped: Map<string, string[]>;
}

export function openSite(site: Site<NomadConnection>): NomadSite {
  return { ...site, api: new Api(site.connection), handles: new Map(), stopped: new Map() };
}

/** Nomad's objects cannot be watched one by one without a connection each, so waits poll. */
export const POLLING = { intervalMs: 250 };
/** For the waits of a clean-up, which go on after their check's scope has closed. */
export const CLEANING = { ...POLLING, limitMs: 30_000 };
