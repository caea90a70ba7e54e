import { auditEntryIn, withoutCertificateWaits } from '../platforms/kubernetes/access/audit-entry.ts';
import { limitMs } from '../process/timeouts.ts';

// Roles are made in the first seconds of an API server's life, so a few early refusals mean nothing.
const ENOUGH_TIMES = 5;

/** Says which kubelet is refused again and again as it tries to join, if one is. */
export function refusedKubelet(auditLog: string): string | undefined {
  const entries = auditLog
    .split('\n')
    .filter((line) => /"resource":"(nodes|certificatesigningrequests)"/.test(line))
    .flatMap((line) => auditEntryIn(line) ?? []);
  const refusals = new Map<string, { code: number; at: number }[]>();
  for (const entry of withoutCertificateWaits(entries)) {
    const { user, sourceIPs = [], objectRef: { resource = '' } = {}, responseStatus: { code } = {} } = entry;
    const joins = entry.verb === 'create' && ['nodes', 'certificatesigningrequests'].includes(resource);
    if (!joins || !/^(kubelet|k3s)\//.test(entry.userAgent) || code === undefined) continue;
    const request = `${user.username || 'an unauthenticated user'} (at ${sourceIPs.join(', ')}) was refused create ${resource}`;
    if (code !== 401 && code !== 403) refusals.delete(request);
    else refusals.set(request, [...(refusals.get(request) ?? []), { code, at: Date.parse(entry.stageTimestamp) }]);
  }
  for (const [request, times] of refusals) {
    const [first, last] = [times[0], times.at(-1)];
    if (first && last && times.length >= ENOUGH_TIMES && last.at - first.at >= limitMs('refusedKubelet')) {
      return `A kubelet cannot join: ${request} (${last.code}, ${times.length} times).`;
    }
  }
  return undefined;
}
