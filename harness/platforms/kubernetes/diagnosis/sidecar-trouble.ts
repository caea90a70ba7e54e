import { limitMs } from '../../../process/timeouts.ts';
import type { Diagnosis } from '../../../sdk/scope.ts';
import { refusalFinding } from '../access/refusals.ts';
import { brokenRole, deniedToRole, lacksSidecar, podsOfDriver } from './driver-pods.ts';
import { hasRole, type SidecarRole } from './sidecar-roles.ts';
import { driverNames, type StorageState } from './storage-state.ts';

const EFFECTS: Record<SidecarRole, string> = {
  provisioner: 'The claim never got a volume',
  attacher: 'The volume was never attached',
  resizer: 'The volume was never expanded',
  snapshotter: 'The snapshot was never taken',
  'snapshot-controller': 'The snapshot was never taken',
};

const WITHOUT: Record<SidecarRole, string> = {
  provisioner: 'Deploy external-provisioner with the driver.',
  attacher:
    'Deploy external-attacher with the driver. If it has nothing to attach, set attachRequired: false in its CSIDriver.',
  resizer: 'Deploy external-resizer with the driver, or take allowVolumeExpansion out of its StorageClass.',
  snapshotter: 'Deploy csi-snapshotter with the driver, or ship no VolumeSnapshotClass for it.',
  'snapshot-controller': 'Deploy the snapshot controller of external-snapshotter together with its CRDs.',
};

/** Why a step of this sidecar has not happened. `state` must have its `controllers`. */
export function whySidecarIsSilent(
  state: StorageState,
  driver: string,
  role: SidecarRole,
  waitedMs: number,
): Diagnosis[] {
  if (!state.controllers || waitedMs < limitMs('stalledStep')) return [];
  const { pods } = state.controllers;
  const effect = EFFECTS[role];
  const isShared = role === 'snapshot-controller';
  const own = isShared
    ? pods.filter(({ spec }) => hasRole(spec, role))
    : podsOfDriver(pods, driver, driverNames(state));
  const denials = deniedToRole(own, role).map((refusal) => refusalFinding(refusal, effect));
  const findings = denials.length > 0 ? denials : [brokenRole(own, role, driver, effect) ?? []].flat();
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
