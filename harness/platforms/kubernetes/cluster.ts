import type { ClusterContext } from '../../sdk/cluster-context.ts';
import type { KubernetesConnection } from '../../sdk/connection.ts';
import { Api } from './api.ts';
import { AuditLog } from './access/audit-log.ts';

/** An account in the checks' namespace, with no role. A namespace's `default` account comes only after a while. */
export const WORKLOAD_ACCOUNT = 'probe';
/** Holds our CSI drivers. */
export const DRIVER_NAMESPACE = 'seatrial-system';

/** One for each process, shared by its checks. */
export interface KubernetesCluster extends ClusterContext<KubernetesConnection> {
  api: Api;
  /** Holds the checks' pods and claims. */
  namespace: string;
  /** Absent where the cluster's audit log cannot be read. */
  audit: AuditLog | undefined;
  /** By selector. */
  informers: Map<string, Promise<unknown>>;
  /** When each StorageClass was first asked what it offers. Its node plugins get their time to start only once. */
  firstOffers: Map<string, number>;
}

export function openCluster(context: ClusterContext<KubernetesConnection>): KubernetesCluster {
  const { kubeconfig, auditLog, run } = context.connection;
  return {
    ...context,
    api: new Api(kubeconfig, run, context.deployment.podDefaults, context.connection.capabilities.temporary),
    namespace: run,
    informers: new Map(),
    firstOffers: new Map(),
    audit: auditLog === undefined ? undefined : new AuditLog(auditLog),
  };
}
