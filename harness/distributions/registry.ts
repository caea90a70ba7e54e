import { isExternal, type AnyTarget, type Target } from '../config/target.ts';
import type { EngineInfo } from '../containers/info.ts';
import type { Capabilities, Platform } from '../sdk/connection.ts';
import type { Distribution } from './distribution.ts';
import { externalCapabilities } from './external/index.ts';
import { k3s } from './k3s/index.ts';
import { kind } from './kind/index.ts';
import { nomad } from './nomad/index.ts';

export { externalTypes } from './external/index.ts';

/** In the order in which they are listed and run. */
const distributions = { kind, k3s, nomad } satisfies Record<string, Distribution>;

export type DistributionName = keyof typeof distributions;

const isName = (name: string): name is DistributionName => Object.hasOwn(distributions, name);

export const distributionNames = Object.keys(distributions).filter(isName);

export function distributionOf(name: string): Distribution {
  if (isName(name)) return distributions[name];
  throw new Error(`There is no distribution ${JSON.stringify(name)}. There are ${distributionNames.join(', ')}.`);
}

export function platformFor(target: AnyTarget): Platform {
  return isExternal(target) ? target.address.platform : distributionOf(target.distribution).platform;
}

/** What the target's cluster will allow. This is known before it is started or reached. */
export function capabilitiesOf(target: AnyTarget): Capabilities {
  if (isExternal(target)) return externalCapabilities(target);
  const started = { exec: true, disposable: true, sharedDirectory: true, exclusive: true, temporary: true };
  return { ...started, ...distributionOf(target.distribution).capabilities };
}

/** Why no cluster of the target's distribution can run on this engine, if none can. */
export function whyEngineCannotRun(
  { rootless, cgroupVersion }: EngineInfo,
  { distribution }: Target,
): string | undefined {
  if (!rootless) return undefined;
  if (distributionOf(distribution).needsRoot)
    return `the engine is rootless, and ${distribution} needs one that runs as root`;
  return cgroupVersion === '2' ? undefined : 'the engine is rootless, which needs cgroup v2, and this machine has v1';
}

/** Whether seatrial's images can reach the target's nodes. */
export function takesImages(target: AnyTarget): boolean {
  return !isExternal(target) || target.registry !== undefined || target.hooks.loadImages !== undefined;
}

/** Why the target cannot be upgraded, if it cannot. */
export function whyNoUpgrade(target: AnyTarget): string | undefined {
  if (isExternal(target)) return target.hooks.upgrade ? undefined : 'The target has no upgrade hook.';
  return target.upgradeFrom ? undefined : 'The target has no upgradeFrom.';
}
