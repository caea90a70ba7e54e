import {
  isLasting,
  isOurOwn,
  refusalFinding,
  requestText,
  standingRefusals,
  wasServed,
  withoutCertificateWaits,
} from '../../../harness/sdk/index.ts';
import type { AuditEntry, Finding, Identity } from '../../../harness/sdk/index.ts';

/** A real kubelet, and who the API server took it for. */
export interface Kubelet extends Identity {
  node: string;
  /** Only its user was seen. It may be in more groups than `groups`. */
  groupsUnknown?: boolean;
}

/** What a kubelet must be served before its node is Ready, earliest first. The first that is refused is the cause. */
const STEPS_TO_READY = [
  'create certificatesigningrequests.certificates.k8s.io',
  'create nodes',
  'get nodes',
  'patch nodes/status',
  'get csinodes.storage.k8s.io',
  'create csinodes.storage.k8s.io',
  'get leases.coordination.k8s.io',
  'create leases.coordination.k8s.io',
  'update leases.coordination.k8s.io',
];

/** The user agent is not enough: a kubelet that is compiled into a distribution has that program's name. */
function isHeartbeat({ verb, objectRef = {}, userAgent }: AuditEntry): boolean {
  const { resource, subresource, namespace } = objectRef;
  if (resource === 'leases') return namespace === 'kube-node-lease' && (verb === 'update' || verb === 'create');
  return resource === 'nodes' && subresource === 'status' && userAgent.startsWith('kubelet/');
}

/** Who sent the node's latest heartbeat. Nobody but its kubelet sends one. */
export function kubeletOf(node: string, entries: readonly AuditEntry[]): Kubelet | undefined {
  const latest = entries.findLast(
    (entry) => entry.objectRef?.name === node && entry.user.username !== '' && isHeartbeat(entry) && !isOurOwn(entry),
  );
  return latest && { node, user: latest.user.username, groups: latest.user.groups };
}

function isFromAKubelet({ user, userAgent, verb, objectRef }: AuditEntry): boolean {
  const registers = verb === 'create' && objectRef?.resource === 'nodes' && objectRef.subresource === undefined;
  return registers || userAgent.startsWith('kubelet/') || /^system:(node|bootstrap):/.test(user.username);
}

/** The lasting refusal that keeps a node from becoming Ready, if there is one. */
export function whyNotReady(entries: readonly AuditEntry[], readyNodes: string[]): Finding | undefined {
  const readyUsers = new Set(readyNodes.map((node) => `system:node:${node}`));
  const ofOthers = entries.filter(
    (entry) => isFromAKubelet(entry) && !isOurOwn(entry) && !readyUsers.has(entry.user.username),
  );
  const refusals = standingRefusals(withoutCertificateWaits(ofOthers)).filter(isLasting);
  const [cause] = STEPS_TO_READY.flatMap((step) => refusals.filter((refusal) => requestText(refusal) === step));
  if (!cause) return undefined;
  const finding = refusalFinding(cause, 'A node never became Ready');
  if (!cause.user.startsWith('system:bootstrap:')) return finding;
  return {
    ...finding,
    key: `refused: system:bootstrap:* ${requestText(cause)}`,
    fix: 'Bind the group of the bootstrap token to the ClusterRole system:node-bootstrapper.',
  };
}

/** A request with no user is known by its object alone: the node's lease. */
function whyUnauthenticated(node: string, entries: readonly AuditEntry[]): Finding | undefined {
  const own = entries.filter(
    (entry) => entry.objectRef?.namespace === 'kube-node-lease' && entry.objectRef.name === node && !isOurOwn(entry),
  );
  const lastServed = own.findLastIndex((entry) => isHeartbeat(entry) && wasServed(entry));
  const refused = own.slice(lastServed + 1).filter(({ responseStatus }) => responseStatus?.code === 401);
  const times = refused.map(({ stageTimestamp }) => Date.parse(stageTimestamp));
  if (!isLasting({ count: times.length, spanMs: (times.at(-1) ?? 0) - (times[0] ?? 0), message: '' })) return undefined;
  return {
    key: 'refused: the credentials of a kubelet',
    summary: `The API server no longer accepts the credentials of the kubelet of ${node}.`,
    facts: { request: `the renewal of the lease kube-node-lease/${node} (401, ${times.length} times)` },
    fix: "Keep the CA of the kubelets' certificates in the API server's --client-ca-file, and renew any that has expired.",
  };
}

/** The lasting refusal of a node's heartbeats, if there is one. */
export function whyNoHeartbeat(node: string, entries: readonly AuditEntry[]): Finding | undefined {
  const ofLease = entries.filter(
    ({ objectRef }) => objectRef?.namespace === 'kube-node-lease' && objectRef.name === node,
  );
  const refusal = standingRefusals(ofLease.filter((entry) => isHeartbeat(entry) || isFromAKubelet(entry))).find(
    isLasting,
  );
  return refusal
    ? refusalFinding(refusal, `The kubelet of ${node} cannot renew its lease`)
    : whyUnauthenticated(node, entries);
}
