import { encodeSteps, MOUNT_ROOT, type Step } from '../../sdk/probe.ts';
import { dockerTask, type JobSpec } from './job.ts';
import type { GroupVolume } from './volume-spec.ts';

export const PROBE_GROUP = 'probe';
export const PROBE_TASK = 'probe';
export const PRESTART_TASK = 'prestart';
/** Below the allocation's directory, and below / in its tasks. Any user may write there. */
export const REPORT_FILE = 'alloc/data/report';
export const PRESTART_REPORT_FILE = 'alloc/data/prestart-report';

/** No such file ever appears, so only a signal ends the hold. */
const HOLD = '--release=/never';

/** No deployment, and healthy as soon as it runs: a drain moves only what is healthy. Durations are in nanoseconds. */
const SERVICE = {
  Update: { MaxParallel: 0 },
  Migrate: { MaxParallel: 1, HealthCheck: 'task_states', MinHealthyTime: 1e6 },
};

export interface ProbeTask {
  steps: Record<string, Step>;
  user: number;
  /** The primary group. Default: the same number as the user. */
  group?: number | undefined;
  supplementalGroups?: number[] | undefined;
  /** Whether Nomad is to write its workload identity to a file, which the steps' paths call `secrets/nomad_token`. */
  identity?: boolean;
}

export interface ProbeJob extends ProbeTask {
  node: string;
  volumes: Record<string, GroupVolume>;
  /** Whether it waits for SIGUSR1 before its steps. */
  held?: boolean;
  isService?: boolean | undefined;
  count?: number;
  /** A directory of the node, which the steps' paths call `node`. */
  nodeDirectory?: string | undefined;
  prestart?: ProbeTask | undefined;
  /** Whether its ids are the node's, also where the Docker daemon remaps users. */
  hostUsers?: boolean;
}

export function probeJob(image: string, job: ProbeJob): JobSpec {
  const volumes = Object.entries(job.volumes);
  // Nomad mounts a block volume's device, and does not add it to the devices that the container may open.
  const privileged = volumes.some(([, { AttachmentMode }]) => AttachmentMode === 'block-device');
  const task = (name: string, flags: string[], given: ProbeTask): object => {
    const { steps, user, group, supplementalGroups, identity } = given;
    const binds = [
      ...(job.nodeDirectory === undefined ? [] : [`${job.nodeDirectory}:${MOUNT_ROOT}/node`]),
      ...(identity ? [`secrets:${MOUNT_ROOT}/secrets`] : []),
    ];
    const config = {
      image,
      args: [...flags, encodeSteps(steps)],
      privileged,
      ...(binds.length > 0 && { volumes: binds }),
      ...((privileged || job.hostUsers) && { userns_mode: 'host' }),
      ...(supplementalGroups && { group_add: supplementalGroups.map(String) }),
    };
    return {
      ...dockerTask(name, config, { logs: false }),
      User: `${user}:${group ?? user}`,
      ...(identity && { Identity: { File: true } }),
      // The mount is left writable, so that only the group's read_only, which reaches the plugin, can protect it.
      VolumeMounts: volumes.map(([Volume]) => ({ Volume, Destination: `${MOUNT_ROOT}/${Volume}` })),
    };
  };
  const probe = task(PROBE_TASK, [`--report=/${REPORT_FILE}`, ...(job.held ? [HOLD] : [])], job);
  // In a service, only a task with a lifecycle may end.
  const Tasks = [job.isService ? { ...probe, Lifecycle: { Hook: 'poststart', Sidecar: false } } : probe];
  // Like a service, it ends by being stopped. Nomad miscounts a node's volumes after an allocation that ends by itself.
  Tasks.push(task('keeper', ['--report=-', HOLD], { steps: {}, user: job.user }));
  if (job.prestart) {
    const prestart = task(PRESTART_TASK, [`--report=/${PRESTART_REPORT_FILE}`], job.prestart);
    Tasks.push({ ...prestart, Lifecycle: { Hook: 'prestart', Sidecar: false } });
  }
  const Volumes = Object.fromEntries(volumes.map(([Name, volume]) => [Name, { Name, ...volume }]));
  return {
    Type: job.isService ? 'service' : 'batch',
    TaskGroups: [
      { node: job.node, Name: PROBE_GROUP, Count: job.count ?? 1, Volumes, Tasks, ...(job.isService && SERVICE) },
    ],
  };
}
