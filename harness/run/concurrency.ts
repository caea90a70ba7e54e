import type { KernelFacts } from '../containers/host-requirements.ts';
import type { EngineInfo } from '../containers/info.ts';

const CORES_FOR_A_TARGET = 2;
const BYTES_FOR_A_TARGET = 4 * 2 ** 30;
/**
 * Two kind nodes take about 30, and 55 with systemd. On cgroup v2 the runtime adds one for each container, so that the
 * whole suite uses up a limit of 128. The machine's own services take some too.
 */
const INOTIFY_INSTANCES = { forATarget: { '1': 64, '2': 160 }, reserved: 32 };

/** By the engine's size, not this machine's: it may run in a small virtual one. */
export function targetsAtOnce(
  { cores, memoryBytes, cgroupVersion }: Pick<EngineInfo, 'cores' | 'memoryBytes' | 'cgroupVersion'>,
  kernel?: Pick<KernelFacts, 'inotifyInstances' | 'availableBytes'>,
): number {
  const { forATarget, reserved } = INOTIFY_INSTANCES;
  const room = [
    cores / CORES_FOR_A_TARGET,
    Math.min(memoryBytes, kernel?.availableBytes ?? Infinity) / BYTES_FOR_A_TARGET,
    ((kernel?.inotifyInstances ?? Infinity) - reserved) / forATarget[cgroupVersion === '2' ? '2' : '1'],
  ];
  return Math.max(1, Math.floor(Math.min(...room)));
}
