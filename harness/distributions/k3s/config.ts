import type { Target } from '../../config/target.ts';
import type { Image } from '../../containers/images/image.ts';
import { auditArgs, auditSetting } from '../audit-stream.ts';
import type { Infrastructure, NodeSpec } from '../infrastructure.ts';
import { registriesFile } from './registries.ts';

/** Nothing would serve their StorageClass or their API, and checks would take that for the cluster's fault. */
const pulledAddOns = ['coredns', 'local-storage', 'metrics-server', 'traefik'];

/** The rates are the defaults from 1.27. At the 5 a second of older kubelets, checks that run side by side are throttled. */
const kubeletArgs = ['--node-status-update-frequency=1s', '--kube-api-qps=50', '--kube-api-burst=100'];

/** As on kind. The disk is the machine's: once it was 85% full, a kubelet would remove images that it cannot pull again. */
const diskArgs = [
  '--image-gc-high-threshold=100',
  '--eviction-hard=nodefs.available<0%,nodefs.inodesFree<0%,imagefs.available<0%',
];

type Servers = Pick<Infrastructure, 'endpoint' | 'controlPlane'>;

/** `pause` is seatrial's own where the nodes have no registry. */
export function k3sCommand(
  target: Target,
  node: NodeSpec,
  { endpoint, controlPlane }: Servers,
  pause?: Pick<Image, 'reference' | 'origin' | 'mirrorOf'>,
): string[] {
  const { args } = target;
  const etcd = node === controlPlane ? '--cluster-init' : `--server=https://${controlPlane.container}:6443`;
  const passOn = (flag: string, each: string[]): string[] => each.map((arg) => `--${flag}=${arg.replace(/^--/, '')}`);
  const offline = (...flags: string[]): string[] => (pause?.origin === 'assembled' ? flags : []);
  const isRenamed = pause?.origin === 'assembled' || pause?.mirrorOf !== undefined;
  const agent = [
    ...(isRenamed ? [`--pause-image=${pause?.reference}`] : []),
    ...offline('--kube-proxy-arg=oom-score-adj=0', '--kubelet-arg=oom-score-adj=0'),
    ...passOn('kubelet-arg', [...kubeletArgs, ...diskArgs, ...args.kubelet]),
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

export function k3sSettings(
  node: Record<'assembled' | 'offline' | 'mirrored' | 'proxied' | 'cgroupV1', boolean>,
): string[] {
  const offline = [
    `The nodes have no registry, so ${pulledAddOns.join(', ')} are disabled, the default registry is localhost, and the pause image is seatrial's.`,
    "containerd has seatrial's configuration, with restrict_oom_score_adj. The kubelet and kube-proxy have --oom-score-adj=0.",
    "Pods join flannel's network through the bridge plugin, and not through flannel's own.",
  ];
  return [
    auditSetting,
    `The kubelet has ${[...kubeletArgs, ...diskArgs].join(' ')}.`,
    ...(node.cgroupV1 ? ['The machine has cgroup v1, so a kubelet from 1.35 has --fail-cgroupv1=false.'] : []),
    'k3s runs under a shell that restarts it, and not as the first process.',
    'The six kernel settings that the kubelet would change for the whole machine are masked.',
    ...(node.assembled ? ["The node is assembled from Debian's packages, and is not rancher/k3s."] : []),
    ...(node.offline ? offline : []),
    ...(node.mirrored ? [`${registriesFile} names a mirror of docker.io.`] : []),
    ...(node.proxied ? ["The nodes have this machine's HTTP_PROXY and HTTPS_PROXY."] : []),
  ];
}
