export { check, table, type Check, type CheckInfo, type KnownBug, type Need } from './check.ts';
export type { Finding } from './finding.ts';
export type { Fixtures } from './fixtures.ts';
export { entryOf, ownerAndMode, succeeded } from './probe.ts';
export type { Entry, Listing, Report, Seed, Step } from './probe.ts';
export { fail, failOn, skip, unsupported } from './verdict.ts';
export type { Access, Declaration, DriverCall, DriverProfile, Volume, VolumeRequest } from './volumes.ts';
export type { Mount, Workload, WorkloadRequest } from './workloads.ts';
