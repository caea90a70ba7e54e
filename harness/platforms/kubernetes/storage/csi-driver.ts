import type * as k8s from '@kubernetes/client-node';
import type { ClusterContext } from '../../../sdk/cluster-context.ts';
import type { KubernetesConnection } from '../../../sdk/connection.ts';
import { driverName, GOGC, imageOf, stateDirectory, type Deployment, type Driver } from '../../../sdk/deployment.ts';
import { inOrderOfUse } from '../../../sdk/nodes.ts';
import { driverArgs } from '../../driver-storage.ts';
import { DEFAULT_CLASS } from '../diagnosis/storage-classes.ts';
import type { Sidecar } from './csi-rbac.ts';
import { onNode, OUT_OF_SERVICE_KEY } from '../placement.ts';
import { pullSecrets } from '../pull-secrets.ts';
import { DRIVER_NAMESPACE } from '../cluster.ts';
import { RESOURCES, withPodDefaults } from '../pod-defaults.ts';

export const DRIVER_LABEL = 'seatrial.test/driver';
export const PART_LABEL = 'seatrial.test/part';
export const PLUGIN_ACCOUNT = 'csi-plugin';
export const FS_TYPE_PARAMETER = 'csi.storage.k8s.io/fstype';

const SOCKET = '/csi/csi.sock';
const SOCKET_MOUNT = { name: 'socket', mountPath: '/csi' };
/** The default of five requests a second would take most of a run for the ownership table alone. */
const FAST = ['--kube-api-qps=100', '--kube-api-burst=200'];

export function className(driver: Driver, fsType: 'ext4' | 'none'): string {
  return `seatrial-${driver.id}${fsType === 'none' ? '-no-fstype' : ''}`;
}

export function sidecarsOf(driver: Driver): Sidecar[] {
  const optional = [
    driver.attacher && 'csi-attacher',
    driver.resizer && 'csi-resizer',
    driver.snapshotter && 'csi-snapshotter',
  ] as const;
  return ['csi-provisioner', ...optional.flatMap((sidecar) => sidecar || [])];
}

function hostPath(name: string, path: string): k8s.V1Volume {
  return { name, hostPath: { path, type: 'DirectoryOrCreate' } };
}

export function socketDirectory(driver: Driver, { kubeletDirectory }: Deployment): string {
  return `${kubeletDirectory}/plugins/${driverName(driver)}`;
}

function container(deployment: Deployment, program: string, args: string[]): k8s.V1Container {
  return {
    name: program,
    image: imageOf(deployment, program),
    imagePullPolicy: 'IfNotPresent',
    args,
    env: [{ name: 'GOGC', value: GOGC }],
    terminationMessagePolicy: 'FallbackToLogsOnError',
    volumeMounts: [SOCKET_MOUNT],
    resources: RESOURCES.server,
    // The sidecars too: with SELinux, no other container may open a privileged one's socket.
    securityContext: { privileged: true },
  };
}

function pluginPod(driver: Driver, deployment: Deployment, node: string, sharedDirectory: string): k8s.V1PodSpec {
  const { kubeletDirectory } = deployment;
  const state = stateDirectory(sharedDirectory, driver);
  const hostSocket = `${socketDirectory(driver, deployment)}/csi.sock`;
  const registration = { name: 'registration', mountPath: '/registration' };
  const mountPropagation = driver.mountPropagation ? 'Bidirectional' : 'None';
  const registersItself = driver.program === 'witness';
  const plugin: k8s.V1Container = {
    ...container(deployment, driver.program, [
      ...driverArgs(driver, { node, state, endpoint: `unix://${SOCKET}` }),
      ...(registersItself ? ['--registration-dir=/registration', `--kubelet-endpoint=${hostSocket}`] : []),
    ]),
    volumeMounts: [
      SOCKET_MOUNT,
      registration,
      { name: 'state', mountPath: state },
      { name: 'dev', mountPath: '/dev' },
      { name: 'pods', mountPath: `${kubeletDirectory}/pods`, mountPropagation },
      { name: 'plugins', mountPath: `${kubeletDirectory}/plugins`, mountPropagation },
    ],
  };
  const registrar = (): k8s.V1Container => ({
    ...container(deployment, 'csi-registrar', [`--csi-address=${SOCKET}`, `--kubelet-registration-path=${hostSocket}`]),
    volumeMounts: [SOCKET_MOUNT, registration],
  });
  return {
    serviceAccountName: PLUGIN_ACCOUNT,
    automountServiceAccountToken: false,
    containers: registersItself ? [plugin] : [plugin, registrar()],
    volumes: [
      hostPath('socket', socketDirectory(driver, deployment)),
      hostPath('registration', `${kubeletDirectory}/plugins_registry`),
      hostPath('state', state),
      hostPath('dev', '/dev'),
      hostPath('pods', `${kubeletDirectory}/pods`),
      hostPath('plugins', `${kubeletDirectory}/plugins`),
    ],
  };
}

function sidecarPod(driver: Driver, deployment: Deployment, sidecar: Sidecar): k8s.V1PodSpec {
  const args = [`--csi-address=${SOCKET}`, ...FAST];
  return {
    serviceAccountName: sidecar,
    containers: [container(deployment, sidecar, args)],
    volumes: [hostPath('socket', socketDirectory(driver, deployment))],
  };
}

function deploymentOf(
  { deployment, connection }: ClusterContext<KubernetesConnection>,
  { id, node, part, name }: { id: string; node: string; part: string; name: string },
  pod: k8s.V1PodSpec,
): k8s.V1Deployment {
  const labels = { [DRIVER_LABEL]: id, [PART_LABEL]: part, 'seatrial.test/instance': name };
  // Evicted from a dead node, a plugin would end only when the node is back, and take its successor's sockets with it.
  const taints = [...(connection.taints ?? []), OUT_OF_SERVICE_KEY];
  const placed = { ...onNode(node, taints), imagePullSecrets: pullSecrets(deployment) };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { namespace: DRIVER_NAMESPACE, name },
    spec: {
      strategy: { type: 'Recreate' },
      selector: { matchLabels: labels },
      template: withPodDefaults(
        { metadata: { labels }, spec: { ...pod, ...placed, terminationGracePeriodSeconds: 2 } },
        deployment.podDefaults,
      ),
    },
  };
}

function storageClass(driver: Driver, fsType: 'ext4' | 'none'): k8s.V1StorageClass {
  const typed = fsType === 'ext4';
  return {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: {
      name: className(driver, fsType),
      annotations: typed && driver.defaultClass ? { [DEFAULT_CLASS]: 'true' } : {},
    },
    provisioner: driverName(driver),
    allowVolumeExpansion: driver.expansion,
    mountOptions: driver.mountOptions,
    volumeBindingMode: driver.lateBinding ? 'WaitForFirstConsumer' : undefined,
    parameters: {
      ...driver.parameters,
      ...(typed && driver.fsType !== undefined && { [FS_TYPE_PARAMETER]: driver.fsType }),
    },
  };
}

/** One for the whole cluster, so it is no part of a driver. */
export function snapshotController(cluster: ClusterContext<KubernetesConnection>): k8s.V1Deployment {
  const name = 'snapshot-controller';
  const {
    volumeMounts: _socket,
    securityContext: _privileged,
    ...controller
  } = container(cluster.deployment, name, FAST);
  const node = inOrderOfUse(cluster.connection.nodes).second;
  return deploymentOf(
    cluster,
    { id: name, node, part: name, name },
    { serviceAccountName: name, containers: [controller] },
  );
}

/** A driver's objects. Each sidecar is a pod of its own, so that it runs with its own account. */
export function driverObjects(driver: Driver, cluster: ClusterContext<KubernetesConnection>): k8s.KubernetesObject[] {
  const { deployment, connection } = cluster;
  const declaration: k8s.V1CSIDriver = {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'CSIDriver',
    // OpenShift lets only privileged namespaces use the inline volumes of a driver without this label.
    metadata: {
      name: driverName(driver),
      labels: { 'security.openshift.io/csi-ephemeral-volume-profile': 'restricted' },
    },
    spec: {
      attachRequired: driver.attach,
      fsGroupPolicy: driver.fsGroupPolicy,
      podInfoOnMount: true,
      volumeLifecycleModes: ['Persistent', 'Ephemeral'],
    },
  };
  const [controllerNode = ''] = driver.nodes;
  const plugins = driver.nodes.map((node, index) => {
    const pod = pluginPod(driver, deployment, node, connection.sharedDirectory);
    return deploymentOf(cluster, { id: driver.id, node, part: 'plugin', name: `${driver.id}-${index}` }, pod);
  });
  const sidecars = sidecarsOf(driver).map((sidecar) => {
    const pod = sidecarPod(driver, deployment, sidecar);
    return deploymentOf(
      cluster,
      { id: driver.id, node: controllerNode, part: sidecar, name: `${driver.id}-${sidecar}` },
      pod,
    );
  });
  return [declaration, storageClass(driver, 'ext4'), storageClass(driver, 'none'), ...plugins, ...sidecars];
}
