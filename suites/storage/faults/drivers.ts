import {
  imageOf,
  plainDriver,
  type Change,
  type Fault,
  type Fixtures,
  type Manifest,
} from '../../../harness/sdk/index.ts';
import { RBAC } from '../../node-auth/fixtures/grants.ts';

const NAMESPACE = 'vendor-storage';
const READ = ['get', 'list', 'watch'];

/** What a driver's manifests can get wrong. */
interface Settings {
  volumeVerbs: string[];
  subjectNamespace: string;
  provisionerArgs: string[];
  /** The Pod Security level of the node plugin's namespace. */
  level: string;
  /** The socket's name, as the kubelet is told it. */
  announced: string;
  fsGroupPolicy: string | undefined;
}

const RIGHT: Settings = {
  volumeVerbs: [...READ, 'create', 'delete', 'patch'],
  subjectNamespace: NAMESPACE,
  provisionerArgs: [],
  level: 'privileged',
  announced: 'csi.sock',
  fsGroupPolicy: 'File',
};

/** By the name of the driver's class. */
const MISTAKES: Record<string, Partial<Settings>> = {
  // As in https://github.com/kubernetes-csi/csi-driver-nfs/issues/721.
  unpatched: { volumeVerbs: [...READ, 'create', 'delete'] },
  // As in https://github.com/sergelogvinov/proxmox-csi-plugin/issues/241.
  unadmitted: { level: 'baseline' },
  // As in https://github.com/piraeusdatastore/linstor-csi/issues/178.
  unshared: { fsGroupPolicy: undefined },
  misbound: { subjectNamespace: 'kube-system' },
  misregistered: { announced: 'plugin.sock' },
  crashing: { provisionerArgs: ['--connection-timeout=15s'] },
};

function namespace(name: string, level: string): Manifest {
  const labels = { 'pod-security.kubernetes.io/enforce': level };
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
}

function access(name: string, { volumeVerbs, subjectNamespace }: Settings): object[] {
  const rules = [
    { apiGroups: [''], resources: ['persistentvolumes'], verbs: volumeVerbs },
    { apiGroups: [''], resources: ['persistentvolumeclaims'], verbs: [...READ, 'update'] },
    { apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] },
    { apiGroups: ['storage.k8s.io'], resources: ['storageclasses'], verbs: READ },
  ];
  const header = { apiVersion: `${RBAC}/v1`, metadata: { name } };
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name };
  const subjects = [{ kind: 'ServiceAccount', namespace: subjectNamespace, name }];
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: NAMESPACE, name } },
    { ...header, kind: 'ClusterRole', rules },
    { ...header, kind: 'ClusterRoleBinding', roleRef, subjects },
  ];
}

const hostPath = (name: string, path: string): object => ({ name, hostPath: { path, type: 'DirectoryOrCreate' } });

/** witness as vendors lay a driver out: a controller with its sidecar, and a DaemonSet. All six have the same image. */
function driverObjects(id: string, settings: Settings, { cluster, deployment, nodes }: Fixtures): object[] {
  const driver = `${id}.vendor.test`;
  const kubelet = deployment.kubeletDirectory;
  const state = `${cluster.sharedDirectory}/${id}`;
  const socket = { name: 'socket', mountPath: '/csi' };
  const plugin = {
    name: 'plugin',
    image: imageOf(deployment, 'witness'),
    args: [`--name=${driver}`, `--node-id=${nodes.first}`, `--state-dir=${state}`, '--endpoint=unix:///csi/csi.sock'],
    volumeMounts: [socket, { name: 'state', mountPath: state }],
  };
  const provisioner = {
    name: 'provisioner',
    image: imageOf(deployment, 'csi-provisioner'),
    args: ['--csi-address=/csi/csi.sock', ...settings.provisionerArgs],
    volumeMounts: [socket],
  };
  const nodePlugin = {
    ...plugin,
    args: [
      ...plugin.args,
      '--registration-dir=/registration',
      `--kubelet-endpoint=${kubelet}/plugins/${driver}/${settings.announced}`,
    ],
    securityContext: { privileged: true },
    volumeMounts: [
      ...plugin.volumeMounts,
      { name: 'registration', mountPath: '/registration' },
      { name: 'kubelet', mountPath: kubelet, mountPropagation: 'Bidirectional' },
    ],
  };
  function workload(kind: string, metadata: { namespace: string; name: string }, spec: object): object {
    const labels = { app: metadata.name };
    const placed = { nodeSelector: { 'kubernetes.io/hostname': nodes.first }, tolerations: [{ operator: 'Exists' }] };
    const template = { metadata: { labels }, spec: { ...placed, ...spec } };
    return { apiVersion: 'apps/v1', kind, metadata, spec: { selector: { matchLabels: labels }, template } };
  }
  const storage = { apiVersion: 'storage.k8s.io/v1' };
  const { fsGroupPolicy } = settings;
  const parameters = { 'csi.storage.k8s.io/fstype': 'ext4' };
  return [
    namespace(`${id}-nodes`, settings.level),
    ...access(`${id}-controller`, settings),
    { ...storage, kind: 'CSIDriver', metadata: { name: driver }, spec: { attachRequired: false, fsGroupPolicy } },
    { ...storage, kind: 'StorageClass', metadata: { name: id }, provisioner: driver, parameters },
    workload(
      'Deployment',
      { namespace: NAMESPACE, name: `${id}-controller` },
      {
        serviceAccountName: `${id}-controller`,
        containers: [plugin, provisioner],
        volumes: [{ name: 'socket', emptyDir: {} }, hostPath('state', state)],
      },
    ),
    workload(
      'DaemonSet',
      { namespace: `${id}-nodes`, name: `${id}-node` },
      {
        containers: [nodePlugin],
        volumes: [
          hostPath('socket', `${kubelet}/plugins/${driver}`),
          hostPath('state', state),
          hostPath('registration', `${kubelet}/plugins_registry`),
          hostPath('kubelet', kubelet),
        ],
      },
    ),
  ];
}

function withSixDrivers(broken: boolean): Change {
  return {
    target: (target) => ({
      ...target,
      ownStorage: [...Object.keys(MISTAKES), 'seatrial-sound'],
      ownSettings: { unshared: { accessModes: ['ReadWriteOnce', 'ReadWriteMany'] } },
    }),
    // A seventh, which nothing may be blamed on. It also brings the images to the node.
    deployment: (deployment, node) => ({
      ...deployment,
      drivers: [...deployment.drivers, { ...plainDriver('sound', node), attach: true, attacher: true }],
    }),
    async apply(fixtures) {
      await fixtures.kube.apply(namespace(NAMESPACE, 'privileged'));
      for (const [id, mistake] of Object.entries(MISTAKES)) {
        const objects = driverObjects(id, { ...RIGHT, ...(broken && mistake) }, fixtures);
        for (const object of objects) await fixtures.kube.apply(object);
      }
    },
  };
}

export const sixBrokenDrivers: Fault = {
  id: 'six-broken-drivers',
  title:
    "Six drivers of the user's own are each broken in another way, from a missing verb to a wrong registration path.",
  distributions: ['kind', 'k3s'],
  ...withSixDrivers(true),
  control: withSixDrivers(false),
  breaks: [
    '*/own-storage-*',
    'storage/volume-is-provisioned-and-mounted',
    'storage/deleted-volume-leaves-nothing',
    'storage/ephemeral-*',
  ],
  names: [
    /Add this rule to the ClusterRole unpatched-controller/,
    /DaemonSet unadmitted-nodes\/unadmitted-node, has its pods refused/,
    /violates PodSecurity/,
    /fsGroupPolicy: File in the CSIDriver unshared\.vendor\.test/,
    /ClusterRoleBinding misbound-controller, set the subject's namespace to vendor-storage/,
    /sends the kubelet to \S+\/plugin\.sock/,
    /unknown flag: --connection-timeout/,
  ],
  causes: [
    /^unpatched: refused: \S+:unpatched-controller patch persistentvolumes$/,
    /^unadmitted: node plugin is refused$/,
    /^unshared: shared-volume-without-fsgroup$/,
    /^misbound: refused: \S+:misbound-controller create persistentvolumes$/,
    /^misregistered: driver-never-registered$/,
    /^crashing: provisioner keeps exiting$/,
  ],
};
