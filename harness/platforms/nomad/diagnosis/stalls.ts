import type { Finding } from '../../../sdk/finding.ts';
import { isServerUnavailable } from '../agent.ts';
import { isDenial, type Answer } from '../request.ts';
import { withoutGeneratedNames, type Diagnosis } from '../../../sdk/scope.ts';
import type { DriverCall } from '../../../sdk/volumes.ts';
import { limitMs } from '../../../process/timeouts.ts';
import { isPending, isQuotaRefusal } from '../../csi-answers.ts';
import { rejectHostLimit } from '../../host-limits.ts';
import { claimsOn, hasEnded, PLUGIN_TASK } from '../objects.ts';
import type { Allocation, CsiVolume, Evaluation, Plugin, TaskEvent } from '../objects.ts';
import { PRIVILEGED_IS_REFUSED, USERNS_FIX } from './remapping.ts';

/** Our jobs name their node, so a constraint on this filters out every other one. */
export const NODE_ID = '${node.unique.id}';
const VOLUME_IS_IN_USE = /exhausted its available|maximum number of volumes/;

/** Why the scheduler last found no place for a job, in its own words. */
export function placementFailures(evaluations: Evaluation[]): string[] {
  const last = evaluations
    .filter(({ FailedTGAllocs }) => Object.keys(FailedTGAllocs).length > 0)
    .toSorted((one, other) => one.ModifyIndex - other.ModifyIndex)
    .at(-1);
  return Object.values(last?.FailedTGAllocs ?? {})
    .flatMap(({ ConstraintFiltered }) => Object.keys(ConstraintFiltered))
    .filter((reason) => !reason.includes(NODE_ID) && reason !== 'computed class ineligible');
}

/** The scheduler's words, when it holds a job back because others have its volume or the node's quota. */
export function volumeRefusal(evaluations: Evaluation[]): string | undefined {
  return placementFailures(evaluations).find((reason) => VOLUME_IS_IN_USE.test(reason));
}

function placementFix(reason: string): string | undefined {
  if (VOLUME_IS_IN_USE.test(reason)) return 'See which allocation still has a claim: nomad volume status.';
  if (reason.includes('host volume')) return "Give the client that host_volume, and don't mark it read_only.";
  if (reason.includes('driver')) return "Make the client's Docker driver healthy: nomad node status -verbose.";
  if (reason.includes('CSI')) return 'Make the plugin healthy on that client: nomad plugin status -verbose.';
  return undefined;
}

/**
 * A lack of CPU, memory or disk is left out: that is a limit of the host. With `own`, the job has a volume of the
 * user's plugin, which may still be detaching it, be restarting, or have no room on the node beside others' volumes.
 */
export function unplacedJob(evaluations: Evaluation[], waitedMs: number, own = false): Diagnosis[] {
  return placementFailures(evaluations).map((reason) => {
    const fix = placementFix(reason);
    const ofStorage = /CSI (plugin|volume)/.test(reason);
    return {
      certain: waitedMs >= limitMs(ofStorage ? 'nomadFingerprint' : 'nomadReport'),
      unproven: own && ofStorage,
      finding: {
        key: `not placed: ${withoutGeneratedNames(reason)}`,
        summary: `The scheduler found no place for the job: ${reason}.`,
        facts: { reason, ...(fix === undefined && { see: 'the evaluation: nomad eval status -verbose' }) },
        fix,
      },
    };
  });
}

/** What a starved or briefly unreachable agent, daemon or plugin says. It shows no fault of the cluster. */
export function isTransientError(text: string): boolean {
  return (
    isServerUnavailable(text) ||
    /too many concurrent|deadline exceeded|Client\.Timeout|i\/o timeout|\bEOF\b/i.test(text)
  );
}

/** Whether an answer other than 200 is Nomad's or its plugin's last word, and about the volume and not the token. */
export function isVerdict(answer: Answer): boolean {
  const { status, text, fromProxy } = answer;
  if (status !== 500 || fromProxy || isDenial(answer)) return false;
  return !isTransientError(text) && !isPending(text) && !isQuotaRefusal(text);
}

/** The plugin's words, where Nomad gave up an allocation that never ran because the plugin was still at work. */
export function pendingSetUp({ TaskStates }: Allocation): string | undefined {
  const tasks = Object.values(TaskStates);
  if (tasks.some(({ StartedAt }) => StartedAt)) return undefined;
  return tasks
    .flatMap(({ Events }) => Events)
    .find(
      ({ Type, DisplayMessage }) =>
        Type === 'Setup Failure' && (isPending(DisplayMessage) || isServerUnavailable(DisplayMessage)),
    )?.DisplayMessage;
}

/** Its client missed heartbeats, as a starved one does, or was drained, or a job of higher priority took its place. */
export function wasDisplaced({ ClientStatus, DesiredStatus, DesiredDescription = '' }: Allocation): boolean {
  // Once it is back, a client stops what the servers gave up, and reports that as complete.
  return ClientStatus === 'lost' || DesiredStatus === 'evict' || /is lost|migrated|tainted/.test(DesiredDescription);
}

/** The codes with which the probe says that its steps are wrong, or that it cannot write its report. */
const PROBE_ERROR_CODES = [1, 2];

export function isFailure({ Type, ExitCode }: TaskEvent): boolean {
  // The sibling's own events have the cause.
  if (Type === 'Sibling Task Failed') return false;
  return /failure|failed|unhealthy/i.test(Type) || (Type === 'Terminated' && ExitCode !== 0);
}

export function taskFix(message: string): string | undefined {
  if (PRIVILEGED_IS_REFUSED.test(message)) return USERNS_FIX;
  if (/privileged/.test(message)) return 'A CSI node plugin must be privileged: set allow_privileged for Docker.';
  if (/volumes are not enabled/.test(message)) return 'Set volumes { enabled = true } for Docker on that client.';
  if (/shared mount/.test(message)) return "Put the client's data_dir on a shared mount: mount --make-rshared.";
  return undefined;
}

const CLAIMED_TOO_EARLY = 'claimed without its plugin';

/** What made Nomad give up on an allocation's tasks. A missing image or too little memory is seatrial's own doing. */
export function taskFailures(allocation: Allocation): Finding[] {
  if (wasDisplaced(allocation)) return [];
  const { NodeName, TaskStates } = allocation;
  return Object.entries(TaskStates).flatMap(([task, { Events }]) => {
    // A task whose allocation could not be set up may still be started, and fail again for the lack of it.
    const event = Events.find(({ Type }) => Type === 'Setup Failure') ?? Events.findLast(isFailure);
    if (!event || /failed to pull|OOM Killed/i.test(event.DisplayMessage)) return [];
    rejectHostLimit(event.DisplayMessage);
    const facts = { node: NodeName, event: `${event.Type}: ${event.DisplayMessage}` };
    if (event.DisplayMessage.includes('failed to find storage provider info')) {
      return {
        key: CLAIMED_TOO_EARLY,
        summary: `The client ${NodeName} claimed a volume before its plugin had registered, and failed the allocation.`,
        facts,
        fix: 'Drain a client before restarting it, and see that its plugin stays healthy.',
      };
    }
    if (isTransientError(event.DisplayMessage) || isPending(event.DisplayMessage)) return [];
    if (task !== PLUGIN_TASK && event.Type === 'Terminated' && PROBE_ERROR_CODES.includes(event.ExitCode)) return [];
    const fix = taskFix(event.DisplayMessage);
    return {
      key: `task failed: ${task}: ${event.Type}`,
      summary: `Nomad could not run the task "${task}" on ${NodeName}.`,
      facts: {
        ...facts,
        ...(fix === undefined && { see: "the allocation's events and the client's log in the evidence" }),
      },
      fix,
    };
  });
}

/** Whether the task has ended or begun again, though nobody asked for that. */
export function wasStopped(allocation: Allocation, name: string): boolean {
  if (wasDisplaced(allocation)) return false;
  const task = allocation.TaskStates[name];
  return hasEnded(allocation) || task?.State === 'dead' || (task?.Restarts ?? 0) > 0;
}

export function describeAllocations(allocations: Allocation[]): string {
  const described = allocations.map(({ NodeName, ClientStatus, TaskStates }) => {
    const events = Object.entries(TaskStates).map(([task, { Events }]) => {
      const event = Events.findLast(isFailure) ?? Events.at(-1);
      return `${task}: ${event?.DisplayMessage ?? 'no event'}`;
    });
    return [`${ClientStatus} on ${NodeName}`, ...events].join(', ');
  });
  return described.join('; ') || 'no allocation';
}

/** The nodes on which one of these allocations of a plugin serves volumes. */
export function healthyNodes(plugin: Plugin | undefined, allocations: Allocation[]): string[] {
  const healthy = Object.values(plugin?.Nodes ?? {}).filter(({ Healthy }) => Healthy);
  return allocations
    .filter(({ ID, DesiredStatus }) => DesiredStatus === 'run' && healthy.some(({ AllocID }) => AllocID === ID))
    .map(({ NodeName }) => NodeName);
}

export function unhealthyPlugin(plugin: Plugin | undefined, waitedMs: number): Diagnosis[] {
  return [...Object.values(plugin?.Controllers ?? {}), ...Object.values(plugin?.Nodes ?? {})]
    .filter(({ Healthy }) => !Healthy)
    .map(({ HealthDescription }) => ({
      certain: waitedMs >= limitMs('nomadFingerprint'),
      unproven: /initial fingerprint/.test(HealthDescription) || isPending(HealthDescription),
      finding: {
        key: 'plugin is unhealthy',
        summary: 'The plugin runs, and Nomad reports it as unhealthy.',
        facts: {
          health: HealthDescription,
          see: "the plugin's log, and whether the client can reach its socket under data_dir",
        },
      },
    }));
}

/** The parts of a plugin, controller or node, that no allocation serves. One that a job provides for may still be starting. */
export function absentInstances(plugin: Plugin, waitedMs: number): Diagnosis[] {
  return [
    { type: 'controller', instances: plugin.Controllers, expected: plugin.ControllersExpected },
    { type: 'node', instances: plugin.Nodes, expected: plugin.NodesExpected },
  ]
    .filter(({ instances }) => Object.keys(instances).length === 0)
    .map(({ type, expected }) => ({
      certain: waitedMs >= limitMs('nomadFingerprint'),
      unproven: expected > 0,
      finding: {
        key: `plugin has no ${type}`,
        summary: `No ${type} instance of the plugin is running.`,
        fix: `See the job whose csi_plugin block has the type "${type}" or "monolith": nomad job status.`,
      },
    }));
}

function deletedClient({ NodeName }: Allocation): Finding {
  return {
    key: 'claim outlives its client',
    summary: `The client ${NodeName} was deleted, and its allocation still claims the volume.`,
    facts: { see: 'the leader\'s log, for "error releasing volume claims"' },
    fix: 'Drain a client before deleting it. To free the volume: nomad volume deregister -force, and register it again.',
  };
}

export interface DeletedClients {
  ids: string[];
  /** How often the servers have logged that they could not release the volume's claims. */
  failedReleases: number;
}

/** A leader that is only slow does not try so often. */
const ENDLESS_RELEASES = 20;

/**
 * Claims of allocations that have ended or are gone. `waitedMs` counts from when they were first seen. A claim that Nomad
 * misses waits five minutes, which the limit tells from a starved machine. The user's `own` plugin may take any time.
 */
export function staleClaims(volume: CsiVolume, waitedMs: number, own = false, deleted?: DeletedClients): Diagnosis[] {
  const stale = claimsOn(volume).filter((id) => !volume.Allocations.some((one) => one.ID === id && !hasEnded(one)));
  if (stale.length === 0) return [];
  const holders = volume.Allocations.filter(({ ID }) => stale.includes(ID));
  // An allocation that fails in this way never unpublishes its volume.
  const tooEarly = holders.flatMap(taskFailures).find(({ key }) => key === CLAIMED_TOO_EARLY);
  const orphan = holders.find(({ NodeID = '' }) => deleted?.ids.includes(NodeID));
  const finding = tooEarly ??
    (orphan && deletedClient(orphan)) ?? {
      key: 'claim outlives its allocation',
      summary: 'The volume is still claimed by an allocation that has ended.',
      facts: { claims: stale.join(', ') },
      fix: "See the client's log for a failed unpublish. To have Nomad try again now: nomad system gc.",
    };
  const isStuck = tooEarly ?? (orphan && (deleted?.failedReleases ?? 0) >= ENDLESS_RELEASES);
  return [{ finding, certain: waitedMs >= limitMs(isStuck ? 'nomadStuckClaim' : 'nomadRelease'), unproven: own }];
}

/** A call that the plugin refused, and has not accepted since. */
export function refusedCalls(calls: DriverCall[]): Diagnosis[] {
  const last = new Map(calls.map((call) => [`${call.method} ${call.node}`, call]));
  return [...last.values()]
    .filter(({ code }) => code !== 'OK')
    .map(({ method, node, code, message = '' }) => ({
      certain: calls.filter((call) => call.method === method && call.node === node && call.code === code).length >= 4,
      unproven: isPending(code),
      finding: {
        key: `plugin refused: ${method} ${code}`,
        summary: `The plugin refuses Nomad's ${method}${node ? ` for ${node}` : ''} with ${code}${message && `: ${message}`}.`,
        facts: { ...(node !== undefined && { node }), answer: `${code}: ${message}` },
      },
    }));
}

/** The nodes that a plugin has attached a volume to, and not detached it from. */
export function attachedNodes(calls: DriverCall[]): string[] {
  const nodes = new Set<string>();
  for (const { method, node, code } of calls) {
    if (code !== 'OK') continue;
    if (method === 'ControllerPublishVolume' && node !== undefined) nodes.add(node);
    if (method === 'ControllerUnpublishVolume') {
      if (node === undefined) nodes.clear();
      else nodes.delete(node);
    }
  }
  return [...nodes];
}

/** How many of a server's goroutines are unpublishing a volume, by its goroutine profile with `debug=1`. */
export function unpublishesInFlight(profile: string): number {
  return profile
    .split('\n\n')
    .filter((stack) => stack.includes('.(*CSIVolume).Unpublish+'))
    .reduce((sum, stack) => sum + Number(/^(\d+) @/m.exec(stack)?.[1] ?? 1), 0);
}
