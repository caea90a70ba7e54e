import type { Finding } from '../../../sdk/finding.ts';
import { withoutGeneratedNames } from '../../../sdk/scope.ts';
import { ATTACH_DETACH_CONTROLLER } from '../../../sdk/volumes.ts';
import { limitMs } from '../../../process/timeouts.ts';
import { isOurOwn, type AuditEntry } from './audit-entry.ts';
import { leastRule, type Request } from './least-rule.ts';

/** A request that one user kept being refused. */
export interface Refusal extends Request {
  groups: string[];
  /** 0 when only an access review says that it would be refused. */
  count: number;
  /** From the first refusal to the last. */
  spanMs: number;
  /** When it was last refused, in milliseconds since the epoch. */
  lastAt?: number;
  /** The API server's own words, at the last refusal. */
  message: string;
  /** The authorizers allowed it and an admission plugin refused it, so no role would help. */
  byAdmission: boolean;
}

const GIVE_THE_CONTROLLER_CREDENTIALS =
  'Give the controller manager its own credentials, with --use-service-account-credentials. ' +
  'Do not grant this to system:nodes: any node could then attach any volume.';

/** The audit log of an older release leaves the message out, and has only the authorizers' reason. */
function messageIn({ responseStatus, annotations = {} }: AuditEntry): string {
  const forbidden = annotations['authorization.k8s.io/decision'] === 'forbid';
  return responseStatus?.message || (forbidden && annotations['authorization.k8s.io/reason']) || '';
}

/** The refusals that still stand: one that the same user later got through with was only a cache catching up. */
export function standingRefusals(entries: AuditEntry[]): Refusal[] {
  const standing = new Map<string, { first: AuditEntry; last: AuditEntry; count: number }>();
  for (const entry of entries) {
    if (isOurOwn(entry)) continue;
    const { apiGroup, resource, subresource, namespace } = entry.objectRef ?? {};
    const key = JSON.stringify([entry.user.username, entry.verb, apiGroup, resource, subresource, namespace]);
    const before = standing.get(key);
    if (entry.responseStatus?.code === 403) {
      standing.set(key, { first: before?.first ?? entry, last: entry, count: (before?.count ?? 0) + 1 });
    } else if (before && (entry.verb === 'create' || before.last.objectRef?.name === entry.objectRef?.name)) {
      standing.delete(key);
    }
  }
  return [...standing.values()].map(({ first, last, count }) => ({
    user: last.user.username,
    groups: last.user.groups,
    verb: last.verb,
    apiGroup: last.objectRef?.apiGroup ?? '',
    resource: last.objectRef?.resource ?? last.requestURI,
    subresource: last.objectRef?.subresource,
    namespace: last.objectRef?.namespace,
    count,
    spanMs: Date.parse(last.stageTimestamp) - Date.parse(first.stageTimestamp),
    lastAt: Date.parse(last.stageTimestamp),
    message: messageIn(last),
    byAdmission: last.annotations?.['authorization.k8s.io/decision'] === 'allow',
  }));
}

/** Whether it has lasted longer than an authorizer's cache can lag. The Node authorizer's graph lags most. */
export function isLasting(refusal: Pick<Refusal, 'count' | 'spanMs' | 'message'>): boolean {
  const limit = refusal.message.includes('no relationship found') ? 'nodeAuthorizer' : 'refusal';
  return refusal.count >= 3 && refusal.spanMs >= limitMs(limit);
}

/** `patch volumeattachments.storage.k8s.io/status`, as kubectl writes it. */
export function requestText({ verb, apiGroup, resource, subresource }: Omit<Request, 'user'>): string {
  return `${verb} ${resource}${apiGroup ? `.${apiGroup}` : ''}${subresource ? `/${subresource}` : ''}`;
}

function isControllersWork({ verb, resource }: Refusal): boolean {
  return resource === 'volumeattachments' && (verb === 'create' || verb === 'delete');
}

/** The fix where a role would not help, or would be unsafe. */
function otherFix(refusal: Refusal): string | undefined {
  if (refusal.byAdmission) return 'An admission plugin or policy refuses this, so no role would help: see its message.';
  if (isControllersWork(refusal) && refusal.user !== ATTACH_DETACH_CONTROLLER) return GIVE_THE_CONTROLLER_CREDENTIALS;
  if (refusal.user.startsWith('system:node:') || refusal.groups.includes('system:nodes')) {
    return (
      'Nodes get their access from the Node authorizer: start the API server with --authorization-mode=Node,RBAC, ' +
      'and give each kubelet a certificate for system:node:<its name> in the group system:nodes. ' +
      'Bind no role to system:nodes: every node would hold it for the whole cluster.'
    );
  }
  if (refusal.user === 'system:anonymous') return 'Give the client credentials. Grant nothing to anonymous requests.';
  return undefined;
}

export function isMendedByARole(refusal: Refusal): boolean {
  return otherFix(refusal) === undefined;
}

/** `effect` says what did not happen: "The volume was never attached". */
export function refusalFinding(refusal: Refusal, effect: string): Finding {
  const request = requestText(refusal);
  const who = refusal.user.startsWith('system:node:') ? 'system:node:*' : withoutGeneratedNames(refusal.user);
  return {
    key: `refused: ${who} ${request}`,
    summary: `${effect}: ${refusal.user} may not ${request}.`,
    facts: {
      who: refusal.user,
      ...(isControllersWork(refusal) && { expected: ATTACH_DETACH_CONTROLLER }),
      request:
        refusal.count === 0 ? request : `${request} (403, ${refusal.count === 1 ? 'once' : `${refusal.count} times`})`,
      ...(refusal.otherVerbs?.length && { verbs: [refusal.verb, ...refusal.otherVerbs].join(', ') }),
      ...(refusal.namespace !== undefined && { namespace: refusal.namespace }),
      ...(refusal.message !== '' && { answer: refusal.message }),
    },
    fix: otherFix(refusal) ?? `Grant it this, and no more:\n${leastRule(refusal)}`,
  };
}
