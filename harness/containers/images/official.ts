/** The official images of the programs that run inside a cluster. */
export const officialPrograms = {
  'csi-hostpath': 'registry.k8s.io/sig-storage/hostpathplugin:v1.17.1',
  'csi-registrar': 'registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.17.0',
  'csi-attacher': 'registry.k8s.io/sig-storage/csi-attacher:v4.13.1',
  'csi-provisioner': 'registry.k8s.io/sig-storage/csi-provisioner:v6.4.1',
  'csi-resizer': 'registry.k8s.io/sig-storage/csi-resizer:v2.2.0',
  'csi-snapshotter': 'registry.k8s.io/sig-storage/csi-snapshotter:v8.6.0',
  'snapshot-controller': 'registry.k8s.io/sig-storage/snapshot-controller:v8.6.0',
} as const;

/** The images that seatrial builds in or on, where there is a registry. */
export const officialBases = { debian: 'debian:13-slim', go: 'golang:1.26' } as const;
