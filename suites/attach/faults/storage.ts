import { changeDrivers, driverProfiles, withDefects, withFlags, type Fault } from '../../../harness/sdk/index.ts';

const ELSEWHERE = '/var/lib/elsewhere/kubelet';

const moveKubelet = withFlags('kubelet', `--root-dir=${ELSEWHERE}`);

export const storageFaults: Fault[] = [
  {
    id: 'kubelet-directory-elsewhere',
    title: "The kubelet's directory is not where drivers expect it.",
    report: 'https://github.com/k3s-io/k3s/issues/840',
    distributions: ['kind', 'k3s'],
    target: moveKubelet,
    control: { target: moveKubelet, deployment: (deployment) => ({ ...deployment, kubeletDirectory: ELSEWHERE }) },
    breaks: ['attach/driver-registers'],
    names: [/never registered/, /kubeletDirectory/],
    causes: [/^driver-never-registered$/],
  },
  {
    id: 'kubelet-directory-private',
    title: "The kubelet's directory is not on a shared mount.",
    report: 'https://github.com/k3s-io/k3s/issues/1846',
    distributions: ['kind', 'k3s'],
    apply: async ({ cluster, nodes, deployment: { kubeletDirectory } }) => {
      for (const { name } of cluster.nodes) {
        await nodes.run(name, ['mount', '--rbind', kubeletDirectory, kubeletDirectory]);
        await nodes.run(name, ['mount', '--make-private', kubeletDirectory]);
      }
    },
    breaks: ['attach/driver-registers'],
    names: [/\/var\/lib\/kubelet is not on a shared mount/],
    causes: [/^kubelet-directory-is-not-shared$/],
  },
  {
    id: 'no-mount-propagation',
    title: "The driver's mounts do not reach the kubelet, so writes land beside the volume.",
    report: 'https://github.com/rancher/rke/issues/765',
    distributions: ['kind', 'k3s'],
    deployment: changeDrivers(driverProfiles, () => ({ mountPropagation: false })),
    breaks: ['attach/data-lands-in-the-volume', 'attach/data-survives-a-new-workload'],
    names: [/Data was lost/, /mountPropagation/],
    causes: [/^data-lost$/],
  },
  {
    id: 'kubelet-attaches',
    title: 'The kubelets have enableControllerAttachDetach: false.',
    report: 'https://github.com/ceph/ceph-csi/issues/734',
    distributions: ['kind', 'k3s'],
    target: withFlags('kubelet', '--enable-controller-attach-detach=false'),
    breaks: ['attach/attachment-is-created', 'attach/controller-creates-the-attachment'],
    names: [/enableControllerAttachDetach/],
    causes: [/^controller-attach-detach-is-off$/],
  },
  {
    id: 'no-attacher',
    title: 'The driver requires attachment, and nothing attaches.',
    report: 'https://github.com/rook/rook/issues/3744',
    distributions: ['kind', 'k3s'],
    deployment: changeDrivers(driverProfiles, () => ({ attacher: false })),
    breaks: ['attach/data-lands-in-the-volume', 'attach/data-survives-a-new-workload'],
    names: [/VolumeAttachment csi-[0-9a-f]{64}/, /no attacher/],
    causes: [/^no-attacher$/],
  },
  {
    id: 'attacher-no-status',
    title: 'The attacher may not patch volumeattachments/status.',
    report: 'https://github.com/scaleway/scaleway-csi/issues/39',
    distributions: ['kind', 'k3s'],
    deployment: (deployment) => ({ ...deployment, attacherLacks: ['volumeattachments/status'] }),
    breaks: ['attach/data-lands-in-the-volume', 'attach/data-survives-a-new-workload'],
    names: [/system:serviceaccount:seatrial-system:csi-attacher/, /patch volumeattachments\.storage\.k8s\.io\/status/],
    causes: [/^refused: \S+:csi-attacher patch volumeattachments\.storage\.k8s\.io\/status$/],
  },
  {
    id: 'driver-loses-data',
    title:
      'The driver keeps a copy of a volume for each node, and empties volumes when it registers or stages a device.',
    selfTest: true,
    distributions: ['kind', 'k3s'],
    deployment: changeDrivers(['csi', 'witness'], (driver) =>
      withDefects(driver, 'node-local', 'wipe-on-registration', 'forget-block'),
    ),
    breaks: [
      'attach/block-volume-keeps-its-data',
      'attach/volume-moves-to-another-node',
      'attach/multi-writer-volume-is-shared-across-nodes',
      'attach/mounted-volume-survives-*',
    ],
    names: [/on the other node/, /on the device/, /a restart of the driver/, /a restart of the node's agent/],
    causes: [/^data-lost$/],
  },
  {
    id: 'driver-breaks-its-word',
    title: 'The drivers keep deleted volumes, hide their limit, ignore the mount group and attach when they need not.',
    selfTest: true,
    distributions: ['kind', 'k3s'],
    deployment: changeDrivers(['csi', 'witness-limited', 'witness-mount-group'], (driver) => ({
      ...withDefects(driver, 'keep-deleted', 'no-limit', 'ignore-mount-group'),
      ...(driver.profiles.includes('witness-mount-group') && { attach: true, attacher: true }),
    })),
    breaks: [
      'attach/deleted-volume-leaves-nothing',
      'attach/node-volume-limit-is-kept',
      'attach/no-attachment-when-none-is-required',
      'ownership/driver-is-handed-the-group',
    ],
    names: [/its data in the driver's storage/, /more volumes than its limit/, /nothing to attach/, /does not have it/],
    causes: [/^left-behind: /, /^volume-limit-exceeded$/, /^needless-attachment$/, /^mount-group-not-applied$/],
  },
];
