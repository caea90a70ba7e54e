// For unit tests: a pod that is pending on a node, with a claim that is bound to a volume of `DISK`.

export const NOW = 10_000_000;
export const DISK = 'disk.acme.test';
export const ago = (seconds: number): string => new Date(NOW - seconds * 1000).toISOString();

export const pod = {
  metadata: { name: 'pod', creationTimestamp: ago(900) },
  spec: { nodeName: 'worker', volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'claim' } }] },
  status: { phase: 'Pending' },
};
export const claim = { metadata: { name: 'claim' }, spec: { volumeName: 'pv' }, status: { phase: 'Bound' } };
export const volume = { metadata: { name: 'pv' }, spec: { csi: { driver: DISK, volumeHandle: 'h' } } };
export const noAttach = { csiDrivers: [{ metadata: { name: DISK }, spec: { attachRequired: false } }] };

export function storageState(more: object): object {
  const annotations = { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' };
  const nodes = [{ metadata: { name: 'worker', annotations } }];
  const none = { attachments: [], events: [], csiNodes: [], csiDrivers: [], audit: [] };
  return { now: NOW, pods: [pod], claims: [claim], volumes: [volume], nodes, ...none, ...more };
}

/** The audit entries of a request that has been refused for some seconds. */
export function refused(username: string, verb: string, objectRef: object): object[] {
  const request = { verb, user: { username, groups: [] }, userAgent: '', objectRef, responseStatus: { code: 403 } };
  return [5, 3, 1].map((seconds) => ({ ...request, stageTimestamp: ago(seconds) }));
}
