import type { ComponentArgs, Target } from '../config/target.ts';
import type { Deployment, Driver } from './deployment.ts';
import type { DriverProfile } from './volumes.ts';

/** Changes the drivers that serve any of the profiles. */
export function changeDrivers(
  profiles: readonly DriverProfile[],
  change: (driver: Driver) => Partial<Driver>,
): (deployment: Deployment) => Deployment {
  return (deployment) => ({
    ...deployment,
    drivers: deployment.drivers.map((driver) =>
      driver.profiles.some((profile) => profiles.includes(profile)) ? { ...driver, ...change(driver) } : driver,
    ),
  });
}

/** Has witness serve the driver, and misbehave: csi-hostpath cannot be told to. */
export function withDefects(driver: Driver, ...defects: string[]): Partial<Driver> {
  return { program: 'witness', args: [...driver.args, ...defects.map((defect) => `--defect=${defect}`)] };
}

/** Gives one component of the cluster more flags. */
export function withFlags(component: keyof ComponentArgs, ...flags: string[]): (target: Target) => Target {
  return (target) => ({ ...target, args: { ...target.args, [component]: [...target.args[component], ...flags] } });
}

/** Puts a file into every Nomad agent's configuration, in place of one of that name. */
export function withAgentFile(name: string, hcl: string): (target: Target) => Target {
  return (target) => ({ ...target, files: { ...target.files, [`/etc/nomad.d/${name}`]: hcl } });
}
