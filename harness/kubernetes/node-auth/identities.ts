import type { Kubelet } from '../../checks/kubelets.ts';
import { notYet, type NotYet, type Scope } from '../../checks/scope.ts';
import { tokenRequestIn } from '../../diagnosis/callers.ts';
import { kubeletOf } from '../../diagnosis/kubelet-requests.ts';
import { setTrap, untilTrapped } from '../admission-trap.ts';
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

  /** Undefined when the token was issued. */
  async function observeOnce(node: string): Promise<Kubelet | undefined> {
    const name = scope.nextName();
    const pod = { ...podNamed(namespace, name), spec: idlePodSpec(node, asAccount, ['token']) };
    scope.defer(() => api.remove(pod, 0));
    await api.apply(pod);
    const look = async (): Promise<Kubelet | 'served' | NotYet> => {
      const { items } = await api.core.listNamespacedEvent({ namespace, fieldSelector: `involvedObject.name=${name}` });
      return tokenRequestIn(node, items) ?? notYet(items.at(-1)?.message ?? 'no such event');
    };
    const seen = await scope.until(`the kubelet of ${node} to report a refused token`, look, {
      ...WAIT,
      intervalMs: 500,
    });
    // At once, since it takes up room in any quota on pods.
    await api.remove(pod, 0);
    return seen === 'served' ? undefined : seen;
  }
  const observe = (node: string): Promise<Kubelet> =>
    untilTrapped(scope, `the kubelet of ${node}`, () => observeOnce(node));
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
