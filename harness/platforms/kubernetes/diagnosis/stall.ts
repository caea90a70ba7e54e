import type { CoreV1Event } from '@kubernetes/client-node';
import type { Finding } from '../../../sdk/finding.ts';
import { withoutGeneratedNames, type Diagnosis } from '../../../sdk/scope.ts';
import { limitMs } from '../../../process/timeouts.ts';
import type { AuditEntry } from '../access/audit-entry.ts';
import { refusalIn } from '../access/forbidden.ts';
import { isPending, isQuotaRefusal } from '../../csi-answers.ts';
import type { DriverPod } from './driver-pods.ts';
import type { Work } from './sidecar-needs.ts';
import { brokenRole, deniedToRole } from './sidecar-trouble.ts';
import type { SidecarRole } from './sidecar-roles.ts';
import { isHostLimit, rejectHostLimit } from '../../host-limits.ts';
import { refusalFindings } from '../access/near-miss.ts';
import { isLasting, standingRefusals, type Refusal } from '../access/refusals.ts';
import { accountIn } from '../access/service-account.ts';
import { ageMs, driverPodsOf, type StorageState } from './storage-state.ts';

/** The step of a volume's life that has not happened yet. */
export interface Stall {
  /** "The volume was never attached". */
  effect: string;
  /** The objects that this step must read or change. */
  names: (string | undefined)[];
  /** The request without a name that this step is: `create volumeattachments`. */
  request?: string;
  /** The resources that whoever takes this step must be able to list and watch. */
  watches?: string[];
  /** Which component takes this step. Absent for the scheduler and the kubelet. */
  component?: SidecarRole | 'controller' | undefined;
  work?: Work;
  /** The driver or provisioner of the volume, where it is known. */
  driver?: string | undefined;
  waitedMs: number;
  /** It has lasted longer than it does on a slow, healthy cluster. */
  overdue: boolean;
  /** The cause when nothing was refused and no warning was reported. */
  otherwise?: Finding;
  /** Whether `otherwise` is a verdict: we deployed what is late, or more than lateness shows it. */
  proven?: boolean;
  /** More than lateness shows `otherwise`, so the step is not merely waiting behind those of other checks. */
  evident?: boolean;
  /** The driver's last answer, where it is not in an event. */
  answer?: string | undefined;
}

/** What a slow machine causes too. */
const LAG = /no relationship found|timed out|deadline exceeded|failed to sync|not found in the list of registered/i;
export const LATENESS = /timed out|time-?out|deadline exceeded/i;
/** What no later try can change. */
export const FINAL =
  /InvalidArgument|Unimplemented|code = (AlreadyExists|OutOfRange)|PermissionDenied|Unauthenticated|forbidden|denied (the )?request|executable file not found|wrong fs type|bad option/;

const VOLUME_WARNINGS = [
  'ProvisioningFailed',
  'FailedAttachVolume',
  'FailedMount',
  'FailedMapVolume',
  'VolumeFailedDelete',
];
/** The provisioner says so until the volume is detached, and has not called the driver. */
const STILL_ATTACHED = /is still attached to node/;

/** The accounts of the controller manager that have a part in a volume's life. */
const VOLUME_CONTROLLERS =
  /^(attachdetach-controller|persistent-volume-binder|shared-informers|(ephemeral-volume|pvc?-protection)-controller)$/;

function isOfKubernetes(user: string): boolean {
  const account = accountIn(user);
  if (!account) return user.startsWith('system:');
  return account.namespace === 'kube-system' && VOLUME_CONTROLLERS.test(account.name);
}

/** Whether the request is a part of this step. Somebody else's refusal is never the cause. */
function concerns({ user, verb, objectRef, userAgent }: AuditEntry, stall: Stall, own: DriverPod[]): boolean {
  const { name, resource = '' } = objectRef ?? {};
  const isDriver = own.some((pod) => pod.user === user.username);
  const isKubernetes = isOfKubernetes(user.username) || /^kube(let|-controller-manager)\//.test(userAgent);
  // Nobody but the attach/detach controller creates attachments, whatever its credentials.
  if (`${verb} ${resource}` === stall.request) return stall.component === 'controller' || isDriver;
  if (name !== undefined) {
    // A sidecar may be refused a change to the volume at any time. The scheduler and the kubelet do not wait for that.
    if (!stall.component && resource === 'persistentvolumes') return stall.names.includes(name) && isKubernetes;
    const writesTheVolume = /^(patch|update|delete) (volumeattachments|persistentvolumes)$/.test(`${verb} ${resource}`);
    return stall.names.includes(name) && (isDriver || isKubernetes || writesTheVolume);
  }
  // A list may be refused and do no harm. It counts only once the step is late.
  const isComponent = stall.component === 'controller' ? isKubernetes : isDriver;
  return stall.overdue && isComponent && (stall.watches?.includes(resource) ?? false);
}

const timeOf = ({ lastTimestamp, eventTime }: CoreV1Event): number =>
  new Date(lastTimestamp ?? eventTime ?? 0).getTime();

/** The warnings about this step's objects, the latest first. */
export function warningsAbout({ events }: StorageState, names: Stall['names']): CoreV1Event[] {
  return events
    .filter(
      ({ involvedObject, reason = '' }) => names.includes(involvedObject.name) && VOLUME_WARNINGS.includes(reason),
    )
    .filter(({ message = '' }) => !STILL_ATTACHED.test(message))
    .toSorted((one, other) => timeOf(other) - timeOf(one));
}

function diagnoseWarning(state: StorageState, stall: Stall, warning: CoreV1Event): Diagnosis[] {
  const { effect, driver, waitedMs } = stall;
  const { reason, message = '', count = 1, source } = warning;
  rejectHostLimit(message);
  // Retries back off from half a second, so the sixth comes after 15 s and the eighth after a minute.
  const lags = LAG.test(message);
  const refusal = refusalIn(message);
  if (refusal) {
    const findings = refusalFindings([{ ...refusal, count }], effect, state.controllers?.rbac);
    return findings.map((finding) => ({ certain: count >= (lags ? 8 : 4), finding }));
  }
  const isOurs = driver === undefined || state.ourDrivers.includes(driver);
  const unproven = !isOurs && (LATENESS.test(message) || isQuotaRefusal(message));
  // A cloud's disk may give errors for minutes, and then work.
  const hasLasted = message.includes('rpc error') && waitedMs >= limitMs('volume') / 2;
  const isRepeated = count >= (lags ? 8 : 6) && (isOurs || hasLasted || FINAL.test(message));
  const component = source?.component?.split('_')[0] ?? 'the cluster';
  const reporter = source?.host ? `${component} on ${source.host}` : component;
  const finding = {
    key: `${reason}: ${withoutGeneratedNames(message)}`,
    summary: `${effect}: ${reporter} ${count > 2 ? 'kept reporting' : 'reported'} ${reason}${unproven ? ` (${message})` : ''}.`,
    facts: { ...(!isOurs && { driver }), event: `${message} (${count === 1 ? 'once' : `${count} times`})` },
  };
  return [{ certain: isRepeated || isGivenUp(state, stall, warning), unproven, finding }];
}

/** After this answer, a recent provisioner tries again only every five minutes. */
function isGivenUp(state: StorageState, { waitedMs }: Stall, warning: CoreV1Event): boolean {
  const isInfeasible = warning.reason === 'ProvisioningFailed' && warning.message?.includes('code = InvalidArgument');
  const since = warning.firstTimestamp ?? warning.eventTime;
  return Boolean(isInfeasible) && ageMs(state, since ?? undefined, waitedMs) >= limitMs('stalledStep');
}

/** What the component that takes the step is not allowed, by access reviews. */
function deniedTo(
  { controllers }: StorageState,
  { component, work, watches = [] }: Stall,
  own: DriverPod[],
): Refusal[] {
  if (component === 'controller') {
    const denials = controllers?.controllerManagerDenials ?? [];
    return denials.filter(({ user, resource }) => watches.includes(resource) && isOfKubernetes(user));
  }
  return component ? deniedToRole(own, component, work) : [];
}

/**
 * The causes that the evidence gives for a stall: refused requests first, then what keeps the component from working,
 * then warnings, then the stall itself.
 */
export function diagnoseStall(state: StorageState, stall: Stall): Diagnosis[] {
  const { effect, names, component, driver, overdue, otherwise, waitedMs } = stall;
  const certainly = (finding: Finding): Diagnosis => ({ certain: true, finding });
  const refused = (all: Refusal[]): Diagnosis[] => refusalFindings(all, effect, state.controllers?.rbac).map(certainly);
  const own = driverPodsOf(state, driver);
  // One that ended before the wait began is history: a kubelet is anonymous, and refused, until it has its certificate.
  const refusals = standingRefusals(state.audit.filter((entry) => concerns(entry, stall, own))).filter(
    (one) => isLasting(one) && (one.lastAt ?? 0) >= state.now - waitedMs,
  );
  if (refusals.length > 0) return refused(refusals);

  const warnings = warningsAbout(state, names);
  // The kubelet's and the controller's own time-outs say nothing of what the driver does.
  const latest = warnings.find(({ message = '' }) => isPending(message) || !LAG.test(message));
  const answer = stall.answer ?? latest?.message ?? '';
  const isLate = waitedMs >= limitMs('stalledStep');
  const down = component && component !== 'controller' && brokenRole(own, component, { driver, effect });
  const broken = isLate && down;
  // A plugin that keeps exiting is Unavailable too.
  if (isPending(answer) && !broken) {
    const finding = { key: 'pending', summary: `${effect}: the driver's last answer was to try again (${answer}).` };
    return [{ certain: false, unproven: true, finding }];
  }

  // A provisioner tries again after 15 s at the soonest, so its second refusal has lasted long enough.
  const quoted = isLate && (latest?.count ?? 1) > 1 ? refusalIn(latest?.message ?? '') : undefined;
  if (quoted) return refused([{ ...quoted, count: latest?.count ?? 1 }]);
  const denials = isLate ? deniedTo(state, stall, own) : [];
  if (denials.length > 0) return refused(denials);
  // Baselines know the stall by its own key.
  if (broken) return [certainly({ ...broken, key: otherwise?.key ?? broken.key })];
  if (latest && isGivenUp(state, stall, latest)) return diagnoseWarning(state, stall, latest);

  const [mostFrequent] = warnings
    // A loop device that is taken may be free at the next try.
    .filter(({ count = 1, message = '' }) => !isPending(message) && count > (isHostLimit(message) ? 3 : 2))
    .toSorted((one, other) => (other.count ?? 1) - (one.count ?? 1));
  // On a starved cluster a step waits in line behind those of other checks. While they move, lateness proves nothing.
  const isMoving = state.now - (state.movedAt ?? -Infinity) < limitMs('otherVolumes');
  if (mostFrequent)
    return isMoving && LAG.test(mostFrequent.message ?? '') ? [] : diagnoseWarning(state, stall, mostFrequent);
  const isInLine = isMoving && !stall.evident && !FINAL.test(answer);
  return otherwise && overdue && !isInLine ? [{ certain: true, unproven: !stall.proven, finding: otherwise }] : [];
}
