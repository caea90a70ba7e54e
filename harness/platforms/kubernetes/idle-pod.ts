import type { V1PodSpec } from '@kubernetes/client-node';
import { RESTRICTED } from './pod-security.ts';

/** A pod that is never started, and so needs no image. No taint and no Pod Security level keeps it from its node. */
export function idlePodSpec(nodeName: string, more: Partial<V1PodSpec> = {}, mounts: string[] = []): V1PodSpec {
  const container = {
    name: 'idle',
    image: 'seatrial.invalid/never-started:1',
    imagePullPolicy: 'Never',
    volumeMounts: mounts.map((name) => ({ name, mountPath: `/${name}` })),
    securityContext: RESTRICTED.container,
  };
  return {
    nodeName,
    terminationGracePeriodSeconds: 0,
    containers: [container],
    securityContext: RESTRICTED.pod,
    tolerations: [{ operator: 'Exists' }],
    ...more,
  };
}
