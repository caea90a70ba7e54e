import type { DriverProfile, Fixtures, Volume, VolumeRequest, WorkloadRequest } from '../../harness/sdk/index.ts';

/** A volume, and how a workload uses it: mounted as `data`, on a node that it serves, as a user who can write to it. */
export interface Placed {
  volume: Volume;
  use: Omit<WorkloadRequest, 'steps'>;
}

/** What a promise is tried on: a driver of seatrial's, or a class or plugin of the user's. */
export interface Storage {
  /** Whether seatrial can look into its driver. */
  isOurs: boolean;
  create(request?: VolumeRequest): Promise<Placed>;
  /** Another node on which the volume can be used. `unsupported` if there is none. */
  otherNode(placed: Placed): Promise<string>;
}

export function ourDriver({ volumes, nodes }: Fixtures, driver: DriverProfile): Storage {
  return {
    isOurs: true,
    async create(request) {
      const volume = await volumes.create({ ...request, driver });
      return { volume, use: { mounts: { data: volume }, node: nodes.first } };
    },
    otherNode: async () => nodes.second,
  };
}
