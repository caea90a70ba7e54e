import type { V1Pod } from '@kubernetes/client-node';
import { imageOf, type Deployment } from '../checks/deployment.ts';
import { encodeSteps, MOUNT_ROOT } from '../checks/probe.ts';
import { mountOf, type WorkloadRequest } from '../checks/workloads.ts';
import { volumeSource } from './claim.ts';
import { onNode } from './placement.ts';
import { WORKLOAD_ACCOUNT, WORKLOAD_NAMESPACE } from './site.ts';

/** Setting it lets a holding probe go on. It reaches the probe as a file, so that no exec is needed. */
export const RELEASE_ANNOTATION = 'seatrial.test/release';

export function podNamed(name: string): V1Pod {
  return { apiVersion: 'v1', kind: 'Pod', metadata: { namespace: WORKLOAD_NAMESPACE, name } };
}

export function probePod(
  name: string,
  request: WorkloadRequest & { node: string; hold: boolean },
  deployment: Deployment,
): V1Pod {
  const { user = 0, fsGroup, fsGroupChangePolicy, supplementalGroups, hold } = request;
  const mounts = Object.entries(request.mounts).map(([key, wanted]) => {
    const mount = mountOf(wanted);
    return { ...mount, name: mount.volume.name, path: `${MOUNT_ROOT}/${key}` };
  });
  // A kubelet never starts a pod that lists one claim as two volumes.
  const volumes = [...new Map(mounts.map((mount) => [mount.name, mount])).values()];
  const release = { path: 'release', fieldRef: { fieldPath: `metadata.annotations['${RELEASE_ANNOTATION}']` } };
  return {
    ...podNamed(name),
    spec: {
      ...onNode(request.node),
      restartPolicy: 'Never',
      terminationGracePeriodSeconds: 2,
      serviceAccountName: WORKLOAD_ACCOUNT,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      securityContext: { runAsUser: user, runAsGroup: user, fsGroup, fsGroupChangePolicy, supplementalGroups },
      containers: [
        {
          name: 'probe',
          image: imageOf(deployment, 'probe'),
          imagePullPolicy: 'IfNotPresent',
          args: [
            '--report=/dev/termination-log',
            ...(hold ? ['--release=/signals/release'] : []),
            // The kubelet expands $(NAME) in arguments, and takes $$ for $.
            encodeSteps(request.steps).replaceAll('$', () => '$$'),
          ],
          // `readOnly` is on the volume's source alone: that is the one that the kubelet and the driver act on.
          volumeMounts: [
            ...mounts
              .filter(({ volume }) => !volume.request.block)
              .map((mount) => ({ name: mount.name, mountPath: mount.path, subPath: mount.subPath })),
            ...(hold ? [{ name: 'signals', mountPath: '/signals' }] : []),
          ],
          volumeDevices: mounts
            .filter(({ volume }) => volume.request.block)
            .map((mount) => ({ name: mount.name, devicePath: mount.path })),
        },
      ],
      volumes: [
        ...volumes.map((mount) => ({ name: mount.name, ...volumeSource(mount, deployment) })),
        ...(hold ? [{ name: 'signals', downwardAPI: { items: [release] } }] : []),
      ],
    },
  };
}
