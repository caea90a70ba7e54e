import { limitMs } from '../../../process/timeouts.ts';
import type { Finding } from '../../../sdk/finding.ts';
import type { Diagnosis } from '../../../sdk/scope.ts';
import { refusalFindings } from '../access/near-miss.ts';
import type { Refusal } from '../access/refusals.ts';
import { calleesOf, lacksSidecar, problemFinding, problemOf, type DriverPod, type Problem } from './driver-pods.ts';
import type { Work } from './sidecar-needs.ts';
import { hasRole, isPlugin, roleOf, type SidecarRole } from './sidecar-roles.ts';
import { driverNames, driverPodsOf, type StorageState } from './storage-state.ts';

const EFFECTS: Record<SidecarRole, string> = {
  provisioner: 'The claim never got a volume',
  attacher: 'The volume was never attached',
  resizer: 'The volume was never expanded',
  snapshotter: 'The snapshot was never taken',
  'snapshot-controller': 'The snapshot was never taken',
};

export const WITHOUT: Record<SidecarRole, string> = {
  provisioner: 'Deploy external-provisioner with the driver.',
  attacher:
    'Deploy external-attacher with the driver. If it has nothing to attach, set attachRequired: false in its CSIDriver.',
  resizer: 'Deploy external-resizer with the driver, or take allowVolumeExpansion out of its StorageClass.',
  snapshotter: 'Deploy csi-snapshotter with the driver, or ship no VolumeSnapshotClass for it.',
  'snapshot-controller': 'Deploy the snapshot controller of external-snapshotter together with its CRDs.',
};

/**
 * What the driver's pods that have this role are not allowed, unless one of them is denied nothing: the others may serve
 * another cluster with other credentials, as those of a hosted control plane do.
 */
export function deniedToRole(own: DriverPod[], role: SidecarRole, work: Work = 'make'): Refusal[] {
  const ofEach = own
    .filter(({ spec }) => hasRole(spec, role))
    .map(({ denials }) => denials.filter((one) => one.role === role && (one.work ?? work) === work));
  return ofEach.every(({ length }) => length > 0) ? ofEach.flat().map(({ refusal }) => refusal) : [];
}

type Stop = { pod: DriverPod; problem: Problem; part: string };

/** A sidecar exits when its plugin does not answer, so the plugin's problem comes first. */
function whatStops(pod: DriverPod, own: DriverPod[], role: SidecarRole): Stop | undefined {
  const callees = calleesOf(pod, own);
  const ofCallees = callees.flatMap((callee) => {
    const problem = problemOf(callee, isPlugin);
    return problem ? { pod: callee, problem, part: 'node plugin' } : [];
  });
  // A workload that wants no pod, such as the DaemonSet for another system, has no problem either.
  const isServed = callees.some((callee) => callee.pod && !problemOf(callee, isPlugin));
  if (!isServed && ofCallees.length > 0) return ofCallees[0];
  const problem = problemOf(pod, isPlugin) ?? problemOf(pod, (one) => roleOf(one) === role);
  return problem && { pod, problem, part: role };
}

/** The finding, if none of the driver's pods that have this role can do its work. */
export function brokenRole(
  own: DriverPod[],
  role: SidecarRole,
  about: { driver: string | undefined; effect: string },
): Finding | undefined {
  const stops = own.filter(({ spec }) => hasRole(spec, role)).map((pod) => whatStops(pod, own, role));
  const [first] = stops;
  if (!first || !stops.every((stop) => stop?.problem.certain)) return undefined;
  return problemFinding(first.pod, first.problem, { ...about, part: first.part });
}

/** Why a step of this sidecar has not happened. `state` must have its `controllers`. */
export function whySidecarIsSilent(
  state: StorageState,
  driver: string,
  role: SidecarRole,
  waitedMs: number,
  work: Work = 'make',
): Diagnosis[] {
  if (!state.controllers) return [];
  const { pods, rbac } = state.controllers;
  const effect = work === 'remove' && role.startsWith('snapshot') ? 'The snapshot was never deleted' : EFFECTS[role];
  const isShared = role === 'snapshot-controller';
  const own = isShared ? pods.filter(({ spec }) => hasRole(spec, role)) : driverPodsOf(state, driver);
  const broken = brokenRole(own, role, { driver: isShared ? undefined : driver, effect });
  if (waitedMs < limitMs('stalledStep')) return [];
  const denials = refusalFindings(deniedToRole(own, role, work), effect, rbac);
  const findings = denials.length > 0 || !broken ? denials : [broken];
  if (findings.length > 0) return findings.map((finding) => ({ certain: true, finding }));

  if (own.some(({ spec }) => hasRole(spec, role)) || (!isShared && own.length === 0)) return [];
  const finding = {
    key: `no-${role}`,
    summary: `${effect}: no workload of ${isShared ? 'the cluster is a snapshot controller' : `${driver} runs a csi-${role}`}.`,
    ...(!isShared && { facts: { driver, workloads: [...new Set(own.map(({ title }) => title))].join(', ') } }),
    fix: WITHOUT[role],
  };
  // A managed control plane runs sidecars out of sight.
  const proven = state.isExclusive && (isShared || lacksSidecar(pods, driver, driverNames(state), role));
  return [{ certain: proven, unproven: !proven, finding }];
}
