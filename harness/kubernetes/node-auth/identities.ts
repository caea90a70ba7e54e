import type { Kubelet } from '../../checks/kubelets.ts';
import { notYet, type Scope } from '../../checks/scope.ts';
import { skip } from '../../checks/verdict.ts';
import { kubeletOf } from '../../diagnosis/kubelet-requests.ts';
import type { KubernetesSite } from '../site.ts';

/** Who each kubelet really is. This is the one place that knows where that can be seen. */
export async function observeKubelets({ audit, connection }: KubernetesSite, scope: Scope): Promise<Kubelet[]> {
  if (!audit) skip('Who a kubelet is shows in the audit log, and this cluster has none that seatrial can read.');
  const kubelets = await Promise.all(
    connection.nodes.map(({ name }) =>
      scope.until(
        `a heartbeat of ${name} in the audit log`,
        async () => kubeletOf(name, await audit.entries()) ?? notYet('no write of its lease or status'),
        { limitMs: 60_000, intervalMs: 250 },
      ),
    ),
  );
  scope.keep('kubelets.json', () => kubelets);
  return kubelets;
}
