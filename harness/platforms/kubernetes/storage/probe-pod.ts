import type { V1Pod, V1PodSpec } from '@kubernetes/client-node';
import type { KubernetesConnection } from '../../../sdk/connection.ts';
import { imageOf } from '../../../sdk/deployment.ts';
import { inOrderOfUse } from '../../../sdk/nodes.ts';
import { encodeSteps, MOUNT_ROOT } from '../../../sdk/probe.ts';
import { mountOf, type WorkloadRequest } from '../../../sdk/workloads.ts';
import { volumeSource } from './claim.ts';
import { nearVolume, onNode } from '../placement.ts';
import { RESTRICTED } from '../pod-security.ts';
import { pullSecrets } from '../pull-secrets.ts';
import { WORKLOAD_ACCOUNT, type KubernetesCluster } from '../cluster.ts';

/** Setting it lets a holding probe go on. It reaches the probe as a file, so that no exec is needed. */
export const RELEASE_ANNOTATION = 'seatrial.test/release';

export function podNamed(namespace: string, name: string): V1Pod {
  return { apiVersion: 'v1', kind: 'Pod', metadata: { namespace, name } };
}

function placement(
  { node, mounts }: WorkloadRequest,
  { nodes, taints, capabilities }: KubernetesConnection,
): Partial<V1PodSpec> {
  const { first } = inOrderOfUse(nodes);
  const requests = Object.values(mounts).map((mount) => mountOf(mount).volume.request);
  const theirs = requests.some(
    ({ own, driver }) => own !== undefined || (!capabilities.exclusive && driver === 'cluster-default'),
  );
  if (node !== undefined || !theirs) return onNode(node ?? first, taints);
  return nearVolume(first, nodes, taints);
}

export function probePod(
  name: string,
  request: WorkloadRequest & { hold: boolean },
  { namespace, connection, deployment }: KubernetesCluster,
): V1Pod {
  const { user = 0, fsGroup, fsGroupChangePolicy, supplementalGroups, hold } = request;
  const mounts = Object.entries(request.mounts).map(([key, wanted]) => {
    const mount = mountOf(wanted);
    return { ...mount, name: mount.volume.name, path: `${MOUNT_ROOT}/${key}` };
  });
  // A kubelet never starts a pod that lists one claim as two volumes.
  const volumes = [...new Map(mounts.map((mount) => [mount.name, mount])).values()];
  const restricted = user === 0 || connection.capabilities.exclusive ? undefined : RESTRICTED;
  const release = { path: 'release', fieldRef: { fieldPath: `metadata.annotations['${RELEASE_ANNOTATION}']` } };
  return {
    ...podNamed(namespace, name),
    spec: {
      ...placement(request, connection),
      imagePullSecrets: pullSecrets(deployment),
      restartPolicy: request.isService ? 'OnFailure' : 'Never',
      terminationGracePeriodSeconds: 2,
      serviceAccountName: WORKLOAD_ACCOUNT,
      automountServiceAccountToken: false,
      enableServiceLinks: false,
      securityContext: {
        ...restricted?.pod,
        runAsUser: user,
        runAsGroup: user,
        fsGroup,
        fsGroupChangePolicy,
        supplementalGroups,
      },
      containers: [
        {
          name: 'probe',
          image: imageOf(deployment, 'probe'),
          imagePullPolicy: 'IfNotPresent',
          securityContext: restricted?.container,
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
