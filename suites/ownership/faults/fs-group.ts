import { changeDrivers, plainDriver, type Change, type Driver, type Fault } from '../../../harness/sdk/index.ts';

/** Adds a default StorageClass whose volumes, like local directories, are out of fsGroup's reach. */
function withDefaultClass(mode: string): Change['deployment'] {
  return (deployment, node) => {
    const local: Driver = {
      ...plainDriver('local', node),
      fsGroupPolicy: 'None',
      parameters: { mode },
      defaultClass: true,
    };
    return { ...deployment, drivers: [...deployment.drivers, local] };
  };
}

export const fsGroupFaults: Fault[] = [
  {
    id: 'fsgroup-on-every-volume',
    title: 'Shared volumes are re-owned: the driver that should have the default policy has the policy File.',
    report: 'https://github.com/kubernetes/kubernetes/issues/66323',
    selfTest: true,
    distributions: ['kind', 'k3s'],
    deployment: changeDrivers(['csi'], () => ({ fsGroupPolicy: 'File' })),
    breaks: [
      'ownership/shared-volume-keeps-its-group',
      'ownership/volume-without-fstype-keeps-its-group',
      'ownership/two-groups-share-a-volume',
    ],
    names: [/before .*report\.txt 1500:2000/, /seen .*report\.txt 1500:3000/, /fsGroupPolicy File/],
    causes: [/^fsgroup-policy: File in place of ReadWriteOnceWithFSType$/],
  },
  {
    id: 'class-without-fstype',
    title: 'The StorageClass sets no fsType, so fsGroup is silently skipped.',
    report: 'https://github.com/kubernetes/cloud-provider-openstack/issues/1362',
    distributions: ['kind', 'k3s'],
    deployment: changeDrivers(['csi'], () => ({ fsType: undefined })),
    breaks: [
      'ownership/non-root-workload-can-write',
      'ownership/single-node-volume-gets-the-group',
      'ownership/single-pod-volume-gets-the-group',
      'ownership/ephemeral-volume-gets-the-group',
      'ownership/on-root-mismatch-walks-any-other-volume',
      'ownership/subpath-gets-the-group',
    ],
    names: [/csi\.storage\.k8s\.io\/fstype in the StorageClass seatrial-\w+/],
    causes: [/^class-without-fstype$/],
  },
  {
    id: 'volume-root-only',
    title: "The default StorageClass's directories are 0700, and fsGroup does not apply to them.",
    report: 'https://github.com/k3s-io/k3s/issues/3785',
    distributions: ['kind', 'k3s'],
    deployment: withDefaultClass('0700'),
    control: { deployment: withDefaultClass('0777') },
    breaks: ['ownership/default-class-is-writable-without-root'],
    names: [/owner and mode 0:0 700/],
    causes: [/^default-class-is-root-only: 0:0 700$/],
  },
  {
    id: 'fsgroup-policies-mixed-up',
    title: 'The driver that should have the policy None has File, and all others have None.',
    selfTest: true,
    distributions: ['kind', 'k3s'],
    deployment: changeDrivers(['csi', 'csi-policy-file', 'csi-policy-none'], ({ fsGroupPolicy }) => ({
      fsGroupPolicy: fsGroupPolicy === 'None' ? 'File' : 'None',
    })),
    breaks: [
      'ownership/policy-*',
      'ownership/*-gets-the-group',
      'ownership/non-root-workload-can-write',
      'ownership/on-root-mismatch-walks-any-other-volume',
    ],
    names: [/Set fsGroupPolicy: None/, /Set fsGroupPolicy: File/, /Set fsGroupPolicy: ReadWriteOnceWithFSType/],
    causes: [/^fsgroup-policy: /],
  },
];
