import { posix } from 'node:path';
import { stringify } from 'yaml';
import type { ClusterNode } from '../../sdk/connection.ts';
import { kindConfigSchema, readPatch, type KindConfig } from '../../config/kind-config.ts';
import type { Target } from '../../config/target.ts';
import { UsageError } from '../../process/usage-error.ts';
import { AUDIT_POLICY, auditArgs, auditLogOf, auditSetting } from '../audit-stream.ts';
import type { KindRelease } from './image-contents.ts';
import { httpProbe, supervised, type NodeCommands } from '../machines.ts';

type Patch = Record<string, unknown>;

interface Flavour {
  networking: Record<string, unknown>;
  patches: Patch[];
  skipPhases: string[];
  settings: string[];
  commands: NodeCommands;
  /** Succeeds when a new node is ready for kubeadm. */
  hasBooted: string[];
}

const kubeletHealth = 'http://127.0.0.1:10248/healthz';
const loadImages = ['ctr', '--namespace', 'k8s.io', 'images', 'import', '-'];

/** All that differs between an official node and an assembled one. */
export const flavours: Record<KindRelease['flavour'], Flavour> = {
  official: {
    networking: {},
    patches: [],
    skipPhases: [],
    settings: [],
    commands: {
      restartAgent: ['systemctl', 'restart', 'kubelet'],
      agentHealth: ['curl', '--silent', '--fail', '--noproxy', '*', '--max-time', '5', kubeletHealth],
      agentLog: ['journalctl', '--unit', 'kubelet', '--no-pager', '--lines', '2000'],
      loadImages,
      bootLine: /Reached target .*Multi-User System|detected cgroup v1/,
    },
    hasBooted: ['ctr', 'version'],
  },
  assembled: {
    networking: { disableDefaultCNI: true },
    patches: [
      { kind: 'KubeletConfiguration', cgroupDriver: 'cgroupfs', cgroupRoot: '/', oomScoreAdj: 0 },
      { kind: 'KubeProxyConfiguration', oomScoreAdj: 0 },
    ],
    skipPhases: ['preflight', 'addon/coredns'],
    settings: [
      'The node image is assembled from packages: no systemd, CoreDNS or default StorageClass, and plain routes for pods in 10.244.0.0/16 in place of kindnet.',
      'The kubelet has cgroupDriver cgroupfs and cgroupRoot /. It and kube-proxy have oomScoreAdj 0.',
      'The programs of Kubernetes and containerd run with GOGC=400.',
    ],
    commands: { ...supervised, agentHealth: httpProbe(kubeletHealth), loadImages },
    hasBooted: ['test', '-e', '/run/agent.pid'],
  },
};

/** They only save time, so each is left out where the target sets it itself. */
const speedUps = [
  {
    key: /nodeStatusUpdateFrequency|node-status-update-frequency/,
    patch: { kind: 'KubeletConfiguration', nodeStatusUpdateFrequency: '1s' },
    setting: 'The kubelet has nodeStatusUpdateFrequency 1s.',
  },
  {
    key: /unsafe-no-fsync|\bexternal:/,
    patch: { kind: 'ClusterConfiguration', etcd: { local: { extraArgs: { 'unsafe-no-fsync': 'true' } } } },
    setting: 'etcd runs with --unsafe-no-fsync.',
  },
  {
    // At the default of 20, its controllers take eight seconds to get their tokens, and volumes queue to be bound.
    key: /kube-api-(qps|burst)/,
    patch: {
      kind: 'ClusterConfiguration',
      controllerManager: { extraArgs: { 'kube-api-qps': '200', 'kube-api-burst': '300' } },
    },
    setting: 'The controller manager may send 200 requests a second.',
  },
];

function speedUpsFor({ kindConfig: theirs, args }: Target): typeof speedUps {
  return speedUps.filter(({ key }) => !key.test(JSON.stringify([theirs, args.kubelet, args.controllerManager])));
}

export function kindSettings(target: Target, flavour: KindRelease['flavour'], allowsCgroupV1 = false): string[] {
  const when = (condition: unknown, setting: string): string[] => (condition ? [setting] : []);
  return [
    auditSetting,
    ...speedUpsFor(target).map(({ setting }) => setting),
    ...flavours[flavour].settings,
    ...when(allowsCgroupV1, 'The machine has cgroup v1, so the kubelet has failCgroupV1: false.'),
    ...when(
      target.kindConfig,
      "seatrial names the cluster and its nodes, picks the API's port, and publishes ports on 127.0.0.1 only.",
    ),
    ...when(
      Object.keys(target.files).length,
      "The target's files are mounted, read-only, into the control plane's pods too.",
    ),
    ...when(target.controlPlanes > 1, 'kind starts one control plane, and kubeadm joins the others.'),
    ...when(
      target.kubeletVersion,
      "Workers have the kubelet of kubeletVersion, and the control plane's kubeadm and kube-proxy.",
    ),
  ];
}

/** A program adds up the values of these, however often they are given. */
const CUMULATIVE = ['feature-gates', 'runtime-config'];

/** kubeadm takes flags as a map, and lets them replace its own. */
export function flagMap(args: string[]): Record<string, string> {
  const flags = new Map<string, string>();
  for (const arg of args) {
    const [, name, value = 'true'] = /^--([^=\s]+)(?:=(.*))?$/s.exec(arg) ?? [];
    if (name === undefined) throw new UsageError(`The flag ${JSON.stringify(arg)} is not written --name=value.`);
    flags.set(name, CUMULATIVE.includes(name) && flags.has(name) ? `${flags.get(name)},${value}` : value);
  }
  return Object.fromEntries(flags);
}

/** kind makes flags of these keys, which a target's own flags would replace. */
function withGates({ featureGates = {}, runtimeConfig = {} }: KindConfig, args: string[]): string[] {
  const theirs = Object.entries({ 'feature-gates': featureGates, 'runtime-config': runtimeConfig })
    .filter(([flag]) => args.some((arg) => arg.startsWith(`--${flag}=`)))
    .flatMap(([flag, values]) => Object.entries(values).map(([key, value]) => `--${flag}=${key}=${String(value)}`));
  return [...theirs, ...args];
}

/** No patch names an apiVersion: kind skips one whose version is not the one that it chose. */
function lastPatches(target: Target, theirs: KindConfig, flavour: Flavour): Patch[] {
  const { apiServer, controllerManager, scheduler, kubelet } = target.args;
  const nodeRegistration = { kubeletExtraArgs: flagMap(kubelet) };
  return [
    {
      kind: 'ClusterConfiguration',
      apiServer: { extraArgs: flagMap([...withGates(theirs, apiServer), ...auditArgs(target)]) },
      controllerManager: { extraArgs: flagMap(withGates(theirs, controllerManager)) },
      scheduler: { extraArgs: flagMap(withGates(theirs, scheduler)) },
    },
    { kind: 'InitConfiguration', nodeRegistration },
    { kind: 'JoinConfiguration', nodeRegistration },
    ...flavour.patches,
  ];
}

const components = ['apiServer', 'controllerManager', 'scheduler'] as const;

/** JSON patches, since a merge patch would replace the lists of the user's patches. */
function additions(target: Target, theirPatches: string[], flavour: Flavour): Patch[] {
  const folder = (name: string, file: string): Patch => {
    const path = posix.dirname(file);
    return { name, hostPath: path, mountPath: path, pathType: 'DirectoryOrCreate' };
  };
  const append = (list: string, values: unknown[]): Patch[] =>
    values.map((value) => ({ op: 'add', path: `${list}/-`, value }));
  const volumes = components.flatMap((component) => {
    const taken = theirPatches.map((text) => readPatch(text)?.[component]?.extraVolumes).findLast(Array.isArray) ?? [];
    const files = Object.keys(target.files)
      .filter((path) => !taken.some(({ mountPath }) => mountPath === path))
      .map((path, index) => ({ name: `seatrial-file-${index}`, hostPath: path, mountPath: path, readOnly: true }));
    const ours = [folder('seatrial-audit-policy', AUDIT_POLICY), folder('seatrial-audit-log', auditLogOf(target))];
    return append(`/${component}/extraVolumes`, [...(component === 'apiServer' ? ours : []), ...files]);
  });
  return Object.entries({ ClusterConfiguration: volumes, InitConfiguration: append('/skipPhases', flavour.skipPhases) })
    .filter(([, operations]) => operations.length > 0)
    .map(([kind, operations]) => ({ kind, patch: JSON.stringify(operations) }));
}

export interface KindNode extends ClusterNode {
  /** Paths on the engine's machine, by path in the node. */
  mounts: Record<string, string>;
}

/** kind reads YAML 1.1, in which more words are booleans. */
const asYaml = (patch: Patch): string => stringify(patch, { version: '1.1' });

/** kind applies a node's patches after the cluster's. So ours that must hold are each node's last. */
export function kindConfig(
  target: Target,
  release: Pick<KindRelease, 'image' | 'flavour'>,
  nodes: KindNode[],
  { loadBalancer, allowsCgroupV1 }: { loadBalancer?: string; allowsCgroupV1?: boolean } = {},
): Record<string, unknown> {
  const flavour = flavours[release.flavour];
  const theirs = kindConfigSchema.parse(target.kindConfig ?? {});
  const { kubeadmConfigPatches: theirPatches = [], nodes: theirNodes = [] } = theirs;
  const [controlPlane, workers] = (['control-plane', 'worker'] as const).map((role) =>
    theirNodes.filter((node) => node.role === role),
  );
  const lists = Object.fromEntries(components.map((component) => [component, { extraVolumes: [] }]));
  const first = [{ kind: 'ClusterConfiguration', ...lists }, ...speedUpsFor(target).map(({ patch }) => patch)];
  // Before the user's patches: a distribution may mean its kubelets to refuse.
  const cgroups = allowsCgroupV1 ? [{ kind: 'KubeletConfiguration', failCgroupV1: false }] : [];
  const last = lastPatches(target, theirs, flavour);
  if (loadBalancer) last.push({ kind: 'ClusterConfiguration', controlPlaneEndpoint: `${loadBalancer}:6443` });
  return {
    ...theirs,
    kind: 'Cluster',
    apiVersion: 'kind.x-k8s.io/v1alpha4',
    name: undefined,
    // With port -1 the engine picks one, so clusters that start together cannot pick the same.
    networking: { ...theirs.networking, apiServerAddress: '127.0.0.1', apiServerPort: -1, ...flavour.networking },
    kubeadmConfigPatches: [...[...first, ...cgroups].map(asYaml), ...theirPatches],
    nodes: nodes.map(({ name, role, mounts }, index) => {
      const node = role === 'worker' ? workers?.[index - 1] : controlPlane?.[0];
      const patches = node?.kubeadmConfigPatches ?? [];
      const naming = {
        kind: role === 'worker' ? 'JoinConfiguration' : 'InitConfiguration',
        nodeRegistration: { name },
      };
      return {
        ...node,
        role,
        image: release.image.reference,
        extraMounts: [
          ...(node?.extraMounts ?? []).filter(({ containerPath }) => !(containerPath in mounts)),
          ...Object.entries(mounts).map(([containerPath, hostPath]) => ({ hostPath, containerPath })),
        ],
        extraPortMappings: node?.extraPortMappings?.map((port) => ({ ...port, listenAddress: '127.0.0.1' })),
        kubeadmConfigPatches: [...patches, ...[...last, naming].map(asYaml)],
        kubeadmConfigPatchesJSON6902: [
          ...(node?.kubeadmConfigPatchesJSON6902 ?? []),
          ...additions(target, [...theirPatches, ...patches], flavour),
        ],
      };
    }),
  };
}
