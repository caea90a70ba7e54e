import { CoordinationV1Api, type V1Lease } from '@kubernetes/client-node';
import type { Finding } from '../../checks/finding.ts';
import type { Kubelet } from '../../checks/kubelets.ts';
import { notYet, type Scope } from '../../checks/scope.ts';
import { wasServed, type AuditEntry } from '../../diagnosis/audit-entry.ts';
import { permissionTo } from '../../diagnosis/bindings.ts';
import { kubeletOf, whyNoHeartbeat } from '../../diagnosis/kubelet-requests.ts';
import { refusalFinding } from '../../diagnosis/refusals.ts';
import { decide } from '../caller.ts';
import type { KubernetesSite } from '../site.ts';
import { observeKubelets } from './identities.ts';

const NODE_LEASES = 'kube-node-lease';
const WAIT = { limit: 'heartbeat', intervalMs: 500 } as const;

/** The client declares a Date, and leaves the text as it came. */
const renewalOf = ({ spec }: V1Lease): number => new Date(spec?.renewTime ?? 0).getTime();

/** By the API server's clock, as the audit log's times are. `renewTime` is by the kubelet's. */
const lastWriteOf = ({ metadata }: V1Lease): number =>
  Math.max(0, ...(metadata?.managedFields ?? []).map(({ time }) => Number(time ?? 0)));

/** A node stays Ready for most of a minute after its kubelet is locked out, so only a new renewal shows that it is served. */
export async function nextHeartbeats(site: KubernetesSite, scope: Scope, known: Kubelet[]): Promise<Kubelet[]> {
  const { api, audit } = site;
  const leases = api.client(CoordinationV1Api);
  const earlier = (await audit?.entries())?.length;
  const newEntries = async (): Promise<AuditEntry[]> => (await audit?.entries())?.slice(earlier) ?? [];

  async function deniedByReview({ node, user, groups, groupsUnknown }: Kubelet): Promise<Finding | undefined> {
    if (groupsUnknown) return undefined;
    const request = { ...permissionTo('update', 'leases.coordination.k8s.io'), namespace: NODE_LEASES };
    const { allowed, reason: message } = await decide(api, { user, groups }, { ...request, name: node });
    if (allowed) return undefined;
    const refusal = { ...request, user, groups, message, count: 0, spanMs: 0, byAdmission: false };
    return refusalFinding(refusal, `The kubelet of ${node} cannot renew its lease`);
  }

  async function renewed(kubelet: Kubelet): Promise<V1Lease> {
    const read = (): Promise<V1Lease> => leases.readNamespacedLease({ namespace: NODE_LEASES, name: kubelet.node });
    const last = renewalOf(await read());
    return scope.until(
      `the kubelet of ${kubelet.node} to renew its lease`,
      async () => {
        const lease = await read();
        return renewalOf(lease) === last ? notYet(`it was last renewed at ${new Date(last).toISOString()}`) : lease;
      },
      {
        ...WAIT,
        async diagnose() {
          const finding = audit ? whyNoHeartbeat(kubelet.node, await newEntries()) : await deniedByReview(kubelet);
          // A review shows no request of the kubelet's, so it counts only if the lease is never renewed.
          return finding ? [{ finding, certain: audit !== undefined }] : [];
        },
      },
    );
  }

  /** A log that is delivered late may still bring heartbeats from before. */
  async function sender(kubelet: Kubelet): Promise<Kubelet> {
    const since = lastWriteOf(await renewed(kubelet));
    const isNew = (entry: AuditEntry): boolean => wasServed(entry) && Date.parse(entry.stageTimestamp) >= since;
    return scope.until(
      `the new heartbeat of ${kubelet.node} in the audit log`,
      async () => kubeletOf(kubelet.node, (await newEntries()).filter(isNew)) ?? notYet('it is not there'),
      WAIT,
    );
  }

  if (audit) return Promise.all(known.map(sender));
  await Promise.all(known.map(renewed));
  return observeKubelets(site, scope);
}
