import type { CoreV1Event } from '@kubernetes/client-node';
import type { Finding } from '../checks/finding.ts';
import { withoutGeneratedNames, type Suspicion } from '../checks/scope.ts';
import { refusalIn } from './callers.ts';
import { isHostLimit, rejectHostLimit } from './host-limits.ts';
import { isLasting, refusalFinding, standingRefusals } from './refusals.ts';
import type { AccessGap, StorageState } from './storage-state.ts';

/** The step of a volume's life that has not happened yet. */
export interface Stall {
  /** "The volume was never attached". */
  harm: string;
  /** The objects that this step must read or change. */
  names: (string | undefined)[];
  /** The request without a name that this step is: `create volumeattachments`. */
  request?: string;
  /** The resources that whoever takes this step must be able to list and watch. */
  watches?: string[];
  /** Who takes this step, and for which driver. */
  taker?: { part: AccessGap['part']; driver: string };
  waitedMs: number;
  /** It has lasted longer than it does on a slow, healthy cluster. */
  overdue: boolean;
  /** The cause when nothing was refused and nothing complained. */
  otherwise?: Finding;
}

/** What a slow machine causes too. */
const LAG = /no relationship found|timed out|deadline exceeded|failed to sync|not found in the list of registered/i;
/** A gap is not a request that was seen to fail, so it is blamed only for a step that is late. */
const GAP_COUNTS_AFTER_MS = 30_000;
/** On a starved cluster a step waits in line behind those of other checks. While they move, lateness proves nothing. */
const STANDSTILL_MS = 20_000;
const VOLUME_WARNINGS = ['ProvisioningFailed', 'FailedAttachVolume', 'FailedMount', 'FailedMapVolume'];

function complaint({ reason, message = '', count = 1, source }: CoreV1Event, harm: string): Suspicion {
  // Retries back off from half a second, so the sixth comes after 15 s and the eighth after a minute.
  const certain = count >= (LAG.test(message) ? 8 : 6);
  rejectHostLimit(message);
  const refusal = refusalIn(message);
  if (refusal)
    return { certain: count >= (LAG.test(message) ? 8 : 4), finding: refusalFinding({ ...refusal, count }, harm) };
  return {
    certain,
    finding: {
      key: `${reason}: ${withoutGeneratedNames(message)}`,
      summary: `${harm}: ${source?.component ?? 'the cluster'} kept reporting ${reason}.`,
      facts: { event: `${message} (${count} times)` },
    },
  };
}

/** The causes that the evidence gives for a stall: refused requests first, then complaints, then the stall itself. */
export function suspect(state: StorageState, stall: Stall): Suspicion[] {
  const { harm, names, request, watches = [], taker, overdue, otherwise } = stall;
  const concerning = state.audit.filter(({ verb, objectRef }) => {
    const { name, resource = '' } = objectRef ?? {};
    if (`${verb} ${resource}` === request) return true;
    if (name !== undefined) return names.includes(name);
    // Anyone may be refused a list, and do no harm. It counts only once the step is late.
    return overdue && watches.includes(resource);
  });
  // One that ended before the wait began is history: a kubelet is anonymous, and refused, until it has its certificate.
  const refusals = standingRefusals(concerning).filter(
    (one) => isLasting(one) && (one.lastAt ?? 0) >= state.now - stall.waitedMs,
  );
  if (refusals.length > 0) return refusals.map((one) => ({ certain: true, finding: refusalFinding(one, harm) }));

  const gaps = (state.gaps ?? []).filter(
    ({ part, serves, refusal }) =>
      part === taker?.part && serves(taker.driver) && (part !== 'controller' || watches.includes(refusal.resource)),
  );
  if (gaps.length > 0 && stall.waitedMs >= GAP_COUNTS_AFTER_MS) {
    return gaps.map(({ refusal }) => ({ certain: true, finding: refusalFinding(refusal, harm) }));
  }

  const [loudest] = state.events
    .filter(
      ({ involvedObject, reason = '' }) => names.includes(involvedObject.name) && VOLUME_WARNINGS.includes(reason),
    )
    // A loop device that is taken may be free at the next try.
    .filter(({ count = 1, message = '' }) => count > (isHostLimit(message) ? 3 : 2))
    .sort((one, other) => (other.count ?? 1) - (one.count ?? 1));
  const isMoving = state.now - (state.movedAt ?? -Infinity) < STANDSTILL_MS;
  if (loudest) return isMoving && LAG.test(loudest.message ?? '') ? [] : [complaint(loudest, harm)];
  return otherwise && overdue && !isMoving ? [{ certain: true, finding: otherwise }] : [];
}
