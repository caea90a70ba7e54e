import type { Entry, Report, Step } from './probe.ts';
import type { DriverProfile, Volume } from './volumes.ts';

export type Owner = Omit<Entry, 'type'>;

export interface HostVolume {
  readonly hostVolume: string;
}

/** Nomad only: directories of the first worker. */
export interface HostVolumes {
  /** The one in the client's configuration, after giving its directory this owner. One check at a time may use it. */
  configured(owner: Owner): Promise<HostVolume>;
  /** Has the `mkdir` plugin make one, with the owner as its parameters. */
  create(owner: Owner): Promise<HostVolume>;
}

export interface JobRequest {
  /** The steps' paths call it `data`. */
  volume: Volume | HostVolume;
  steps: Record<string, Step>;
  user: number;
  /** The primary group. Default: the same number as the user. */
  group?: number;
  /** The steps of a task that runs first, as root. */
  prestart?: Record<string, Step>;
  /** Default: `nodes.first`. */
  node?: string;
}

export interface RemappedClient {
  node: string;
  /** The host's id for id 0 of a container. */
  firstId: number;
}

/** Nomad only: what a job can ask for beyond `Workloads`. */
export interface Jobs {
  run(request: JobRequest): Promise<Report>;
  /** The nodes of the allocations that hold a claim on the volume, one for each claim. */
  claims(volume: Volume): Promise<string[]>;
  /** Makes witness volumes `name[0]`, `name[1]`…, and runs the steps as root in a group of that many with `per_alloc`. */
  runPerAllocation(count: number, steps: Record<string, Step>): Promise<{ volumes: Volume[]; reports: Report[] }>;
  /** Adds a client whose Docker daemon remaps users, with the driver on it. Disruptive. */
  addRemappedClient(driver: DriverProfile): Promise<RemappedClient>;
}
