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
