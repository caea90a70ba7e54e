import type { Kubelet } from '../../checks/kubelets.ts';
import { notYet, type Scope } from '../../checks/scope.ts';
import { callerIn, refusalIn } from '../../diagnosis/callers.ts';
import { kubeletOf } from '../../diagnosis/kubelet-requests.ts';
import { setTrap } from '../admission-trap.ts';
import type { AuditLog } from '../audit-log.ts';
import { idlePodSpec } from '../idle-pod.ts';
import { podNamed } from '../probe-pod.ts';
import type { KubernetesSite } from '../site.ts';
import { Furnisher } from './belongings.ts';

const WAIT = { limit: 'heartbeat', intervalMs: 250 } as const;

function fromAuditLog(audit: AuditLog, scope: Scope, node: string): Promise<Kubelet> {
  return scope.until(
    `a heartbeat of ${node} in the audit log`,
    async () => kubeletOf(node, await audit.entries()) ?? notYet('no write of its lease or status'),
    WAIT,
  );
}

/** Each kubelet is made to ask for a token of one account of ours, is refused by name, and says so in an event. */
async function fromRefusals(site: KubernetesSite, scope: Scope, nodes: string[]): Promise<Kubelet[]> {
  const { api, namespace } = site;
  const account = await new Furnisher(site, scope).account();
  const body = { spec: { audiences: [], expirationSeconds: 600 } };
  await setTrap(site, scope, {
    apiGroup: '',
    resource: 'serviceaccounts/token',
    when: `request.name == '${account}'`,
    spring: () => api.core.createNamespacedServiceAccountToken({ namespace, name: account, body }),
  });
  const volumes = [{ name: 'token', projected: { sources: [{ serviceAccountToken: { path: 'token' } }] } }];
  const asAccount = { serviceAccountName: account, automountServiceAccountToken: false, volumes };

  async function observe(node: string): Promise<Kubelet> {
    const name = scope.nextName();
    const pod = { ...podNamed(namespace, name), spec: idlePodSpec(node, asAccount, ['token']) };
    scope.defer(() => api.remove(pod, 0));
    await api.apply(pod);
    const look = async (): Promise<Kubelet | ReturnType<typeof notYet>> => {
      const { items } = await api.core.listNamespacedEvent({ namespace, fieldSelector: `involvedObject.name=${name}` });
      const said = items.filter(({ reason }) => reason === 'FailedMount').map(({ message = '' }) => message);
      const caller = said.map(callerIn).find(Boolean);
      if (caller) return { node, ...caller };
      // A kubelet under another name may not get as far as admission. A node is refused too, until its pod is known.
      const { user } = said.map(refusalIn).find(Boolean) ?? {};
      if (user !== undefined && user !== `system:node:${node}`) return { node, user, groups: ['system:authenticated'] };
      return notYet(said.at(-1) ?? 'no such event');
    };
    return scope.until(`the kubelet of ${node} to report a refused token`, look, { ...WAIT, intervalMs: 500 });
  }
  return Promise.all(nodes.map(observe));
}

/** Who each kubelet really is. This is the one place that knows where that can be seen. */
export async function observeKubelets(site: KubernetesSite, scope: Scope): Promise<Kubelet[]> {
  const { audit } = site;
  const nodes = site.connection.nodes.map(({ name }) => name);
  const kubelets = await (audit
    ? Promise.all(nodes.map((node) => fromAuditLog(audit, scope, node)))
    : fromRefusals(site, scope, nodes));
  scope.keep('kubelets.json', () => kubelets);
  return kubelets;
}
