import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { freemem } from 'node:os';
import { hasOurKernel, type EngineInfo } from './info.ts';

export interface Judgment {
  subject: string;
  /** `problem`: no cluster will run. `warning`: some clusters or checks will not. */
  level: 'ok' | 'warning' | 'problem';
  text: string;
}

export interface KernelFacts {
  /** The memory that other programs leave. */
  availableBytes: number;
  inotifyInstances: number;
  inotifyWatches: number;
  loopControl: boolean;
}

/** Missing where the engine runs in a virtual machine, whose kernel is not ours. */
export async function kernelFacts(info: EngineInfo): Promise<KernelFacts | undefined> {
  if (!hasOurKernel(info)) return undefined;
  const limit = async (name: string): Promise<number> => Number(await readFile(`/proc/sys/fs/inotify/${name}`, 'utf8'));
  return {
    availableBytes: freemem(),
    inotifyInstances: await limit('max_user_instances'),
    inotifyWatches: await limit('max_user_watches'),
    loopControl: existsSync('/dev/loop-control'),
  };
}

/** Counts of inotify instances, of which all nodes share one limit. */
export const INOTIFY_INSTANCES = {
  /** The machine's own services, which no node can see. */
  forTheMachine: 12,
  /** With systemd and its first pods. */
  forANewNode: 24,
  /**
   * By cgroup version. Two kind nodes take about 30, and 55 with systemd. On cgroup v2 the runtime adds one for each
   * container, so that the whole suite uses up a limit of 128.
   */
  forATarget: { '1': 64, '2': 160 },
  advised: 512,
};

type Assessment = [Judgment['level'], string];

function memory({ memoryBytes }: EngineInfo): Assessment {
  const gib = memoryBytes / 2 ** 30;
  const size = `${gib.toFixed(1)} GiB`;
  if (gib < 1.9) return ['problem', `${size}. One cluster needs about 2 GiB: give the engine more.`];
  return gib < 3.8 ? ['warning', `${size}. That is enough for one target at a time.`] : ['ok', size];
}

function cgroups({ cgroupVersion, rootless }: EngineInfo): Assessment {
  if (cgroupVersion === '2') return ['ok', 'v2'];
  if (rootless) return ['problem', 'v1. A rootless engine can run clusters only on v2.'];
  return ['ok', 'v1. Kubelets from 1.35 get failCgroupV1: false.'];
}

function rootless(info: EngineInfo): Assessment {
  if (!info.rootless) return ['ok', 'no'];
  return [
    'warning',
    'yes. Nomad, k3s and block volumes need an engine that runs as root; kind needs cgroup delegation.',
  ];
}

function inotify({ inotifyInstances, inotifyWatches }: KernelFacts): Assessment {
  const limits = `${inotifyInstances} instances, ${inotifyWatches} watches`;
  const { advised } = INOTIFY_INSTANCES;
  const raise = [
    ...(inotifyInstances < advised ? [`fs.inotify.max_user_instances=${advised}`] : []),
    ...(inotifyWatches < 65_536 ? ['fs.inotify.max_user_watches=524288'] : []),
  ];
  if (raise.length === 0) return ['ok', limits];
  return [
    'warning',
    `${limits}. Fewer clusters start at once, and nodes/new-node-joins may be skipped: sudo sysctl ${raise.join(' ')}`,
  ];
}

function loopDevices({ loopControl }: KernelFacts): Assessment {
  if (loopControl) return ['ok', 'available'];
  return ['warning', '/dev/loop-control is missing, and raw block volumes need it: sudo modprobe loop'];
}

export function judgeMachine(info: EngineInfo, kernel: KernelFacts | undefined): Judgment[] {
  const unseen: Assessment = ['ok', "not checked: the engine's virtual machine has its own kernel"];
  const assessments = {
    memory: memory(info),
    cgroups: cgroups(info),
    rootless: rootless(info),
    inotify: kernel ? inotify(kernel) : unseen,
    'loop devices': kernel ? loopDevices(kernel) : unseen,
  };
  return Object.entries(assessments).map(([subject, [level, text]]) => ({ subject, level, text }));
}
