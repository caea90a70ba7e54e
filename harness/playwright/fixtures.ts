import type { Platform } from '../sdk/connection.ts';
import type { Fixtures, PlatformFixtures } from '../sdk/fixtures.ts';

/** A check's fixtures. Asking for one that the platform lacks is a mistake in the check, and says so. */
export function withPlatform(
  platform: Platform,
  provided: Partial<PlatformFixtures>,
  common: Omit<Fixtures, keyof PlatformFixtures>,
): Fixtures {
  const fixtures = new Proxy(
    { ...provided, ...common },
    {
      get(target, name): unknown {
        if (typeof name === 'symbol' || name === 'then' || name in target) return Reflect.get(target, name);
        throw new Error(`There is no fixture "${name}" on ${platform}: name the platform in the check's needs.`);
      },
    },
  );
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- The proxy throws in place of any that is absent.
  return fixtures as Fixtures;
}
