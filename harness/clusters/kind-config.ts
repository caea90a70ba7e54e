import { posix } from 'node:path';
import { stringify } from 'yaml';
import type { ClusterNode } from '../checks/connection.ts';
import type { Target } from '../config/target.ts';
import { UsageError } from '../config/usage-error.ts';
import type { Image } from '../images/image.ts';
import { audit, auditArgs, auditSetting } from './audit-stream.ts';
import { httpProbe, supervised, type NodeCommands } from './machines.ts';

interface Flavour {
  networking: Record<string, unknown>;
  patches: Record<string, unknown>[];
  settings: string[];
  commands: NodeCommands;
}

const kubeletHealth = 'http://127.0.0.1:10248/healthz';
const loadImages = ['ctr', '--namespace', 'k8s.io', 'images', 'import', '-'];

/** All that differs between an official node and an assembled one. */
export const flavours: Record<Image['origin'], Flavour> = {
  official: {
    networking: {},
    patches: [],
    settings: [],
    commands: {
      restartAgent: ['systemctl', 'restart', 'kubelet'],
      agentHealth: ['curl', '--silent', '--fail', '--noproxy', '*', '--max-time', '5', kubeletHealth],
      agentLog: ['journalctl', '--unit', 'kubelet', '--no-pager', '--lines', '2000'],
      loadImages,
    },
  },
  assembled: {
    networking: { disableDefaultCNI: true },
    patches: [
      { kind: 'InitConfiguration', skipPhases: ['preflight', 'addon/coredns'] },
      { kind: 'KubeletConfiguration', cgroupDriver: 'cgroupfs', cgroupRoot: '/', oomScoreAdj: 0 },
      { kind: 'KubeProxyConfiguration', oomScoreAdj: 0 },
    ],
    settings: [
      'The node image is assembled from packages: no systemd, CoreDNS or default StorageClass, and plain routes in place of kindnet.',
      'The kubelet has cgroupDriver cgroupfs and cgroupRoot /. It and kube-proxy have oomScoreAdj 0.',
    ],
    commands: { ...supervised, agentHealth: httpProbe(kubeletHealth), loadImages },
  },
};

export function kindSettings(origin: Image['origin']): string[] {
  return [
    auditSetting,
    'The kubelet has nodeStatusUpdateFrequency 1s.',
    'etcd runs with --unsafe-no-fsync.',
    ...flavours[origin].settings,
  ];
}

/** kubeadm takes flags as a map, and lets them replace its own. */
export function flagMap(args: string[]): Record<string, string> {
  return Object.fromEntries(
    args.map((arg) => {
      const [, name, value = 'true'] = /^--([^=\s]+)(?:=(.*))?$/s.exec(arg) ?? [];
      if (name === undefined) throw new UsageError(`The flag ${JSON.stringify(arg)} is not written --name=value.`);
      return [name, value];
    }),
  );
}

export interface KindNode extends ClusterNode {
  /** Paths on the engine's machine, by path in the node. */
  mounts: Record<string, string>;
}

export function kindConfig(target: Target, image: Image, nodes: KindNode[]): Record<string, unknown> {
  const flavour = flavours[image.origin];
  const volume = (name: string, file: string): Record<string, string> => {
    const path = posix.dirname(file);
    return { name, hostPath: path, mountPath: path, pathType: 'DirectoryOrCreate' };
  };
  const kubeletExtraArgs = flagMap(target.args.kubelet);
  // No patch names an apiVersion: kind skips one whose version is not the one that it chose.
  const patches = [
    {
      kind: 'ClusterConfiguration',
      apiServer: {
        extraArgs: flagMap([...auditArgs, ...target.args.apiServer]),
        extraVolumes: [volume('audit-policy', audit.policy), volume('audit-log', audit.log)],
      },
      controllerManager: { extraArgs: flagMap(target.args.controllerManager) },
      etcd: { local: { extraArgs: { 'unsafe-no-fsync': 'true' } } },
    },
    { kind: 'InitConfiguration', nodeRegistration: { kubeletExtraArgs } },
    { kind: 'JoinConfiguration', nodeRegistration: { kubeletExtraArgs } },
    { kind: 'KubeletConfiguration', nodeStatusUpdateFrequency: '1s' },
    ...flavour.patches,
    ...target.kubeadmPatches,
  ];
  // kind reads YAML 1.1, in which more words are booleans.
  const asYaml = (patch: object): string => stringify(patch, { version: '1.1' });
  return {
    kind: 'Cluster',
    apiVersion: 'kind.x-k8s.io/v1alpha4',
    // With port -1 the engine picks one, so clusters that start together cannot pick the same.
    networking: { apiServerAddress: '127.0.0.1', apiServerPort: -1, ...flavour.networking },
    kubeadmConfigPatches: patches.map(asYaml),
    nodes: nodes.map(({ name, role, mounts }) => ({
      role,
      image: image.reference,
      extraMounts: Object.entries(mounts).map(([containerPath, hostPath]) => ({ hostPath, containerPath })),
      kubeadmConfigPatches: [
        asYaml({ kind: role === 'worker' ? 'JoinConfiguration' : 'InitConfiguration', nodeRegistration: { name } }),
      ],
    })),
  };
}
