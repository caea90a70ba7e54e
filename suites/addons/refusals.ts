import { accountIn, standingRefusals, type AuditEntry, type Fixtures, type Refusal } from '../../harness/sdk/index.ts';
import { podOf } from './components.ts';

/** A request that one process was refused by the authorizers, and has not got through with since. */
export interface ComponentRefusal extends Refusal {
  /** The object of the last request, if it named one. */
  name: string | undefined;
  /** `namespace/name`. */
  pod: string | undefined;
  program: string;
  /** `lasting`: it kept asking. `open`: it is too early to tell. `passing`: it asked, and did without. */
  course: 'lasting' | 'open' | 'passing';
}

export type Limits = Pick<Fixtures['timeouts'], 'refusal' | 'lastingRefusal'>;

/** More often than a program tries an optional request, or is restarted in a run. */
const KEPT_ASKING = 5;
/** How much longer than the one before a pause of client-go can be: it doubles, and jitter doubles it again. */
const BACK_OFF = 4;
/** Who may read one of these may read credentials, so a rule names the object. */
const GRANTED_BY_NAME = new Set(['secrets', 'configmaps', 'serviceaccounts']);

const timeOf = ({ stageTimestamp }: AuditEntry): number => Date.parse(stageTimestamp);
const isRefused = ({ responseStatus }: AuditEntry): boolean => responseStatus?.code === 403;

/** The Node authorizer's words for a pod, or a pod's volume or secret, that is not on the node, or not any more. */
export function isAboutWhatHasGone(reason: string): boolean {
  return /no relationship found|unknown node/.test(reason);
}

/** Requests that only ask whether something exists or would be allowed, and that programs repeat whatever the answer. */
function isProbe({ verb, requestURI, objectRef }: AuditEntry): boolean {
  if (/[?&]dryRun=/.test(requestURI) || (verb === 'list' && /[?&]limit=1(&|$)/.test(requestURI))) return true;
  const { resource, name } = objectRef ?? {};
  return (
    verb === 'get' &&
    (resource === 'customresourcedefinitions' || (resource === 'namespaces' && name === 'kube-system'))
  );
}

/** Replicas that each ask once are not one that keeps asking. */
function processOf(entry: AuditEntry): string {
  return JSON.stringify([entry.user.username, podOf(entry) ?? entry.sourceIPs?.[0], entry.userAgent]);
}

/** Looking for several objects, each once, is not asking again either. */
function requestOf({ verb, objectRef, requestURI }: AuditEntry): string {
  const { apiGroup, resource = requestURI.split('?')[0], subresource, namespace, name } = objectRef ?? {};
  return JSON.stringify([verb, apiGroup, resource, subresource, namespace, verb === 'get' && name]);
}

/** `times` are those of the refusals. `startedAt` is that of the process's first request. */
function courseOf(times: number[], startedAt: number, now: number, limits: Limits): ComponentRefusal['course'] {
  const [first = now, last = now] = [times[0], times.at(-1)];
  const longestPause = times.reduce((most, time, at) => Math.max(most, time - (times[at - 1] ?? time)), 0);
  const goesOn = now - last <= Math.max(limits.refusal, BACK_OFF * longestPause);
  // Within this, a client that backs off has been refused often enough, and a program has finished starting.
  const window = 3 * limits.lastingRefusal;
  if (times.length >= KEPT_ASKING && last - first >= limits.lastingRefusal) {
    // Later on, a refusal also ends when the object that called for it is deleted, or the program's node is stopped.
    return goesOn || last - startedAt > window ? 'lasting' : 'passing';
  }
  return goesOn && now - first < window ? 'open' : 'passing';
}

/** `entries` are the requests of the components, oldest first. `now` is by the clock of the API server. */
export function componentRefusals(entries: AuditEntry[], now: number, limits: Limits): ComponentRefusal[] {
  const refusedUsers = new Set(entries.filter(isRefused).map(({ user }) => user.username));
  const starts = new Map<string, number>();
  const series = new Map<string, AuditEntry[]>();
  for (const entry of entries.filter(({ user }) => refusedUsers.has(user.username))) {
    const process = processOf(entry);
    if (!starts.has(process)) starts.set(process, timeOf(entry));
    if (isProbe(entry)) continue;
    const key = process + requestOf(entry);
    if (isRefused(entry) && !series.has(key)) series.set(key, []);
    series.get(key)?.push(entry);
  }
  return [...series.values()].flatMap((all) => {
    const [refusal] = standingRefusals(all);
    // What admission refuses is a policy's verdict on an object, and no lack of the component that sent it.
    if (!refusal || refusal.byAdmission || isAboutWhatHasGone(refusal.message)) return [];
    const refused = all.filter(isRefused).slice(-refusal.count);
    const last = refused.at(-1);
    if (!last) return [];
    const [name, pod] = [last.objectRef?.name, podOf(last)];
    return {
      ...refusal,
      resource: refusal.resource.split('?')[0] ?? '',
      name,
      pod: pod && `${accountIn(refusal.user)?.namespace}/${pod}`,
      program: last.userAgent.split(' ')[0] ?? '',
      course: courseOf(refused.map(timeOf), starts.get(processOf(last)) ?? now, now, limits),
    };
  });
}

/** Limits the rule for each to the objects that its user was refused, where a wider one would hand out credentials. */
function withResourceNames(refusals: ComponentRefusal[]): ComponentRefusal[] {
  const kindOf = ({ user, verb, resource, subresource, namespace }: Refusal): string =>
    JSON.stringify([user, verb, resource, subresource, namespace]);
  return refusals.map((refusal) => {
    // RBAC cannot limit the creation of an object by its name.
    if (!GRANTED_BY_NAME.has(refusal.resource) || (refusal.verb === 'create' && !refusal.subresource)) return refusal;
    const names = refusals.filter((other) => kindOf(other) === kindOf(refusal)).map(({ name }) => name);
    const named = names.filter((name) => name !== undefined);
    return named.length < names.length ? refusal : { ...refusal, resourceNames: [...new Set(named)].toSorted() };
  });
}

/** One refusal for each rule that is missing, under the first of its verbs by name. */
export function byMissingRule(refusals: ComponentRefusal[]): ComponentRefusal[] {
  const rules = new Map<string, ComponentRefusal>();
  for (const refusal of withResourceNames(refusals).toSorted((one, other) => one.verb.localeCompare(other.verb))) {
    const { user, verb, apiGroup, resource, subresource, namespace, resourceNames } = refusal;
    const key = JSON.stringify([user, apiGroup, resource, subresource, namespace, resourceNames]);
    const first = rules.get(key) ?? refusal;
    const otherVerbs = [...new Set([...(first.otherVerbs ?? []), verb])].filter((one) => one !== first.verb);
    rules.set(key, { ...first, otherVerbs });
  }
  return [...rules.values()];
}
