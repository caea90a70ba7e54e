import { stringify } from 'yaml';
import type { Target } from '../../config/target.ts';
import { auditArgs, auditSetting } from '../audit-stream.ts';
import type { Infrastructure, NodeSpec } from '../infrastructure.ts';

export const registriesFile = '/etc/rancher/k3s/registries.yaml';

/** Nothing would serve their StorageClass or their API, and checks would take that for the cluster's fault. */
const pulledAddOns = ['coredns', 'local-storage', 'metrics-server', 'traefik'];

/** The rates are the defaults from 1.27. At the 5 a second of older kubelets, checks that run side by side starve. */
const kubeletArgs = ['--node-status-update-frequency=1s', '--kube-api-qps=50', '--kube-api-burst=100'];

type Servers = Pick<Infrastructure, 'endpoint' | 'controlPlane'>;

/** `pause` is the name of seatrial's pause image, which only nodes without a registry get. */
export function k3sCommand(
  target: Target,
  node: NodeSpec,
  { endpoint, controlPlane }: Servers,
  pause?: string,
): string[] {
  const { args } = target;
  const etcd = node === controlPlane ? '--cluster-init' : `--server=https://${controlPlane.container}:6443`;
  const passOn = (flag: string, each: string[]): string[] => each.map((arg) => `--${flag}=${arg.replace(/^--/, '')}`);
  const offline = (...flags: string[]): string[] => (pause === undefined ? [] : flags);
  const agent = [
    ...offline(`--pause-image=${pause}`, '--kube-proxy-arg=oom-score-adj=0', '--kubelet-arg=oom-score-adj=0'),
    ...passOn('kubelet-arg', [...kubeletArgs, ...args.kubelet]),
  ];
  if (node.role === 'worker') return ['agent', `--server=https://${endpoint}:6443`, ...agent, ...args.agent];
  return [
    'server',
    `--tls-san=${endpoint}`,
    ...(target.controlPlanes > 1 ? [etcd] : []),
    // With localhost as its registry, what k3s still tries to pull is asked of the node alone.
    ...offline(...pulledAddOns.map((name) => `--disable=${name}`), '--system-default-registry=localhost'),
    ...passOn('kube-apiserver-arg', [...args.apiServer, ...auditArgs(target)]),
    ...passOn('kube-controller-manager-arg', args.controllerManager),
    ...passOn('kube-scheduler-arg', args.scheduler),
    ...agent,
    ...args.server,
  ];
}

/** Makes k3s take its own images, which are Docker Hub's, from a registry that is laid out as a mirror. */
export function mirrorConfig(registry: string): string {
  const [host, ...path] = registry.split('/');
  const rewrite = path.length === 0 ? undefined : { '^(.*)$': `${path.join('/')}/$1` };
  return stringify({ mirrors: { 'docker.io': { endpoint: [`https://${host}`], rewrite } } });
}

export function k3sSettings(node: { assembled: boolean; offline: boolean; mirror?: string }): string[] {
  const offline = [
    `The nodes have no registry, so ${pulledAddOns.join(', ')} are disabled, the default registry is localhost, and the pause image is seatrial's.`,
    "containerd has seatrial's configuration, with restrict_oom_score_adj. The kubelet and kube-proxy have --oom-score-adj=0.",
    "Pods join flannel's network through the bridge plugin, and not through flannel's own.",
  ];
  return [
    auditSetting,
    `The kubelet has ${kubeletArgs.join(', ')}.`,
    'k3s runs under a shell that restarts it, and not as the first process.',
    'The six kernel settings that the kubelet would change for the whole machine are masked.',
    ...(node.assembled ? ["The node is assembled from Debian's packages, and is not rancher/k3s."] : []),
    ...(node.offline ? offline : []),
    ...(node.mirror === undefined ? [] : [`${registriesFile} makes ${node.mirror} the mirror of docker.io.`]),
  ];
}
