import type { V1Pod } from '@kubernetes/client-node';
import type { Diagnosis } from '../../../sdk/scope.ts';
import { limitMs } from '../../../process/timeouts.ts';
import { isRegistered } from './node-plugin.ts';
import { rejectMissingImage } from './pod-start.ts';
import { rejectHostLimit } from '../../host-limits.ts';
import { diagnoseStall } from './stall.ts';
import { ageMs, describePod, type StorageState } from './storage-state.ts';

export function whyDriverWaits(
  state: StorageState,
  driver: { name: string; plugins: V1Pod[]; kubeletDirectory: string },
  waitedMs: number,
): Diagnosis[] {
  const { name, kubeletDirectory } = driver;
  return driver.plugins.flatMap((pod): Diagnosis[] => {
    const node = pod.spec?.nodeName ?? '';
    const seen = describePod(pod);
    rejectMissingImage(pod);
    rejectHostLimit(seen);
    if (/not a shared( or slave)? mount/.test(seen)) {
      const finding = {
        key: 'kubelet-directory-is-not-shared',
        summary: `No CSI driver can start on ${node}: ${kubeletDirectory} is not on a shared mount.`,
        facts: { node, seen },
        fix: `Before the kubelet and the container runtime start, run mount --make-rshared on the mount that holds ${kubeletDirectory}.`,
      };
      return [{ certain: true, finding }];
    }
    if (isRegistered(state, name, node)) return [];
    const runningMs = (pod.status?.containerStatuses ?? []).map((container) =>
      ageMs(state, container.state?.running?.startedAt, waitedMs),
    );
    return diagnoseStall(
      { ...state, audit: state.audit.filter(({ objectRef }) => objectRef?.resource === 'csinodes') },
      {
        effect: `The driver never registered on ${node}`,
        waitedMs,
        names: [node],
        overdue: runningMs.length > 0 && Math.min(...runningMs) >= limitMs('driverRegistration'),
        proven: true,
        otherwise: {
          key: 'driver-never-registered',
          summary: `The driver runs on ${node}, and never registered: the kubelet did not pick up its socket.`,
          facts: { driver: name, node, socket: `in ${kubeletDirectory}/plugins_registry` },
          fix: `Keep the kubelet's --root-dir at /var/lib/kubelet, where drivers expect it. If it is elsewhere on purpose, every driver has to be deployed with that kubeletDirectory.`,
        },
      },
    );
  });
}
