import { INOTIFY_INSTANCES, type KernelFacts } from '../containers/host-requirements.ts';
import type { EngineInfo } from '../containers/info.ts';

const BYTES_FOR_A_TARGET = 4 * 2 ** 30;

/** By the engine's size, not this machine's: it may run in a small virtual one. */
export function targetsAtOnce(
  { cores, memoryBytes, cgroupVersion }: Pick<EngineInfo, 'cores' | 'memoryBytes' | 'cgroupVersion'>,
  kernel?: Pick<KernelFacts, 'inotifyInstances' | 'availableBytes'>,
  forACore = 1,
): number {
  const { forATarget, forTheMachine } = INOTIFY_INSTANCES;
  const limits = [
    cores * forACore,
    Math.min(memoryBytes, kernel?.availableBytes ?? Infinity) / BYTES_FOR_A_TARGET,
    ((kernel?.inotifyInstances ?? Infinity) - forTheMachine) / forATarget[cgroupVersion === '2' ? '2' : '1'],
  ];
  return Math.max(1, Math.floor(Math.min(...limits)));
}
