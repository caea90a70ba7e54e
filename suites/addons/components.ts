import { accountIn, isOurOwn, type AuditEntry } from '../../harness/sdk/index.ts';

/** Who else uses a cluster. */
export interface Tenancy {
  /** Nobody but this run does, so every client that is not seatrial's came with the distribution or its add-ons. */
  exclusive: boolean;
  /** The further credentials that the target says every node holds. */
  nodeUsers: string[];
}

const KUBERNETES_PROGRAM = /^(kubelet|kube-(proxy|scheduler|controller-manager)|k3s|[\w-]*cloud-controller-manager)\//;
const SYSTEM_NAMESPACE = /^kube-|-system$/;

/** The pod that a service account's token was made for. */
export function podOf({ user }: AuditEntry): string | undefined {
  return user.extra?.['authentication.kubernetes.io/pod-name']?.[0];
}

/** The accounts of seatrial's drivers, workloads and stand-in controllers, which other checks judge. */
function isOfACheck(user: string): boolean {
  return /^system:serviceaccount:seatrial(-[^:]*)?:/.test(user) || /-st[0-9a-f]{8}\b/.test(user);
}

/** Whether a request came from a part of the distribution or of an add-on, and not from a person, a stranger or seatrial. */
export function isFromAComponent(entry: AuditEntry, { exclusive, nodeUsers }: Tenancy): boolean {
  const { username } = entry.user;
  if (isOurOwn(entry) || isOfACheck(username) || ['', 'system:anonymous'].includes(username)) return false;
  // An add-on's Job may run kubectl too.
  if (entry.userAgent.startsWith('kubectl') && podOf(entry) === undefined) return false;
  if (exclusive || nodeUsers.includes(username)) return true;
  const account = accountIn(username);
  if (account) return SYSTEM_NAMESPACE.test(account.namespace);
  return username.startsWith('system:') || KUBERNETES_PROGRAM.test(entry.userAgent);
}
