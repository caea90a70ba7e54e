import { lastLines } from '../../../process/command.ts';
import type { Finding } from '../../../sdk/finding.ts';
import type { Diagnosis } from '../../../sdk/scope.ts';
import { rejectHostLimit } from '../../host-limits.ts';
import { hasEnded, type TaskEvent } from '../objects.ts';
import type { PluginTask } from '../plugin-tasks.ts';
import { PRIVILEGED_IS_REFUSED, USERNS_FIX } from './remapping.ts';
import { isFailure, isTransientError, taskFix, wasDisplaced } from './stalls.ts';

/** Why a task that should run does not. One that has started again is given its chance. */
export function failureOf({ allocation, spec }: PluginTask): TaskEvent | undefined {
  const state = allocation.TaskStates[spec.Name];
  if (!state || state.State === 'running' || wasDisplaced(allocation)) return undefined;
  // A task that is killed as unhealthy then also ends with the signal's code.
  const lastRun = state.Events.slice(
    Math.max(
      state.Events.findLastIndex(({ Type }) => Type === 'Started'),
      0,
    ),
  );
  return lastRun.find(isFailure) ?? (state.Failed ? state.Events.at(-1) : undefined);
}

/** Whether user remapping would explain its end. Nomad makes the socket's directory for the host's root alone. */
export function lacksItsSocket({ spec }: PluginTask, log: string): boolean {
  const isRemapped = spec.Driver === 'docker' && spec.Config?.userns_mode !== 'host';
  return isRemapped && /(\.sock|\bbind\b).*permission denied/i.test(log);
}

export interface FailedTask {
  task: PluginTask;
  event: TaskEvent;
  log: string;
  /** Whether a workload on its client was seen to run with remapped ids. */
  clientRemaps: boolean;
}

export function diagnoseTask({ task, event, log, clientRemaps }: FailedTask): Diagnosis {
  const { job, spec, allocation } = task;
  const message = event.DisplayMessage;
  const which = `The task "${spec.Name}" of the plugin's job ${job}`;
  rejectHostLimit(message);
  if (/failed to pull/i.test(message) && hasEnded(allocation)) {
    throw new Error(`${which} has no image on ${allocation.NodeName}: ${message}`);
  }
  const facts = {
    node: allocation.NodeName,
    event: `${event.Type}: ${message}`,
    ...(log !== '' && { log: lastLines(log, 5) }),
  };
  if (PRIVILEGED_IS_REFUSED.test(message) || (clientRemaps && lacksItsSocket(task, log))) {
    const effect = event.Type === 'Driver Failure' ? 'cannot be privileged' : 'cannot create its socket';
    const summary = `${which} ${effect}: the Docker daemon of ${allocation.NodeName} remaps users.`;
    return { certain: true, finding: { key: 'plugin lacks userns_mode', summary, facts, fix: USERNS_FIX } };
  }
  const fix = taskFix(message);
  const finding: Finding = { key: `plugin task failed: ${event.Type}`, summary: `${which} does not run.`, facts, fix };
  return {
    finding,
    certain: fix !== undefined || hasEnded(allocation) || (allocation.TaskStates[spec.Name]?.Restarts ?? 0) >= 2,
    unproven: isTransientError(message) || /failed to pull/i.test(message),
  };
}
