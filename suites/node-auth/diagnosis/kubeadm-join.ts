import { permissionText, permissionTo, requestText, leastRule } from '../../../harness/sdk/index.ts';
import type { Finding, Permission } from '../../../harness/sdk/index.ts';

export const KUBEADM_GROUP = 'system:bootstrappers:kubeadm:default-node-token';

/** The ConfigMaps that `kubeadm join` cannot do without. It goes on without that of kube-proxy. */
const CONFIGURATION = /^(kubeadm-config|kubelet-config)$/;

/** What `kubeadm join` reads with its token before the kubelet starts. `configMaps` are those of kube-system. */
export function readsOfKubeadmJoin(node: string, configMaps: string[]): Permission[] {
  const wanted = configMaps.filter((name) => CONFIGURATION.test(name));
  return [
    ...wanted.map((name) => ({ ...permissionTo('get', 'configmaps'), namespace: 'kube-system', name })),
    // It makes sure that no node of that name is running.
    { ...permissionTo('get', 'nodes'), name: node },
  ];
}

/** The finding for a request that a bootstrap token was refused. */
export function joinRefusal(refused: Permission & { message: string }, group = KUBEADM_GROUP): Finding {
  const name = refused.namespace === undefined ? undefined : refused.name;
  const request = { ...refused, name, resourceNames: name === undefined ? undefined : [name] };
  return {
    key: `refused: system:bootstrap:* ${requestText(refused)}`,
    summary: `No node can join: its bootstrap token may not ${permissionText(request)}, as kubeadm join does.`,
    facts: { who: `system:bootstrap:*, in the group ${group}`, answer: refused.message },
    fix: `Grant the tokens' group this, and no more:\n${leastRule({ ...request, user: group }, 'Group')}`,
  };
}
