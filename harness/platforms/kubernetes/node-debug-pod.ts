import type { V1Container, V1Pod, V1PodSpec } from '@kubernetes/client-node';
import { imageOf } from '../../sdk/deployment.ts';
import type { NodeFiles } from '../node-files.ts';
import { decodeResults, type ProgramViews, type StepResult } from '../../sdk/probe.ts';
import { notYet } from '../../process/waiting.ts';
import type { Scope } from '../../sdk/scope.ts';
import { skip } from '../../sdk/verdict.ts';
import { rejectMissingImage } from './diagnosis/pod-start.ts';
import { describePod } from './diagnosis/storage-state.ts';
import { PLUGIN_ACCOUNT } from './storage/csi-driver.ts';
import { serviceAccount } from './storage/csi-rbac.ts';
import { levelLabels, RESTRICTED } from './pod-security.ts';
import { copyPullSecrets, pullSecrets } from './pull-secrets.ts';
import { DRIVER_NAMESPACE, WORKLOAD_ACCOUNT, type KubernetesCluster } from './cluster.ts';

const NOBODY = 65_534;
/** The probe cuts a read here, and a part of a record of calls or of mounts must not pass for the whole. */
const LONGEST_READ = 1 << 20;
const OWN_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

interface DebugPod {
  node: string;
  namespace: string;
  step: object;
  /** A long answer comes by the pod's log, and a short one by its status, which needs no working kubelet API. */
  long?: boolean;
  pod: Partial<V1PodSpec>;
  securityContext: V1Container['securityContext'];
}

/** Where there is no shell on the nodes, a pod of the probe goes there for one step. */
async function send({ api, deployment }: KubernetesCluster, scope: Scope, debugPod: DebugPod): Promise<StepResult> {
  const { node, namespace, step, long, securityContext } = debugPod;
  const metadata = { namespace, name: scope.nextName() };
  const args = [`--report=${long ? '-' : '/dev/termination-log'}`, JSON.stringify([step]).replaceAll('$', () => '$$')];
  const image = { image: imageOf(deployment, 'probe'), imagePullPolicy: 'IfNotPresent' };
  const spec: V1PodSpec = {
    ...debugPod.pod,
    nodeName: node,
    restartPolicy: 'Never',
    tolerations: [{ operator: 'Exists' }],
    imagePullSecrets: pullSecrets(deployment),
    containers: [{ name: 'probe', ...image, args, securityContext }],
  };
  const pod: V1Pod = { apiVersion: 'v1', kind: 'Pod', metadata, spec };
  scope.defer(() => api.remove(pod));
  await api.apply(pod);
  const message = await scope.waitFor(
    `the pod ${metadata.name} to finish on ${node}`,
    async () => {
      const now = await api.read<V1Pod>(`/api/v1/namespaces/${namespace}/pods/${metadata.name}`);
      rejectMissingImage(now);
      const ended = now.status?.containerStatuses?.[0]?.state?.terminated;
      if (ended?.exitCode === 0) return ended.message ?? '';
      if (ended || now.status?.phase === 'Failed') throw new Error(`The probe did not run: ${describePod(now)}`);
      return notYet(describePod(now));
    },
    { intervalMs: 500 },
  );
  const [result = {}] = decodeResults(long ? await api.podLog(metadata) : message);
  return result;
}

type NetworkStep = { op: 'get' | 'certificates'; path: string };

/** Calls a server from an ordinary pod on the node, with no credentials or with those of an account that has no role. */
export function askFromNode(
  cluster: KubernetesCluster,
  scope: Scope,
  { node, step, withToken = false }: { node: string; step: NetworkStep; withToken?: boolean },
): Promise<StepResult> {
  return send(cluster, scope, {
    node,
    namespace: cluster.namespace,
    step: { ...step, tokenFile: withToken ? OWN_TOKEN : undefined },
    pod: {
      serviceAccountName: WORKLOAD_ACCOUNT,
      automountServiceAccountToken: withToken,
      securityContext: { ...RESTRICTED.pod, runAsUser: NOBODY },
    },
    securityContext: RESTRICTED.container,
  });
}

/** Reaches the node's files through its first process, from a privileged pod beside our drivers. */
export function onNodeFile(
  cluster: KubernetesCluster,
  scope: Scope,
  { node, op, path }: { node: string; op: 'read' | 'remove'; path: string },
): Promise<StepResult> {
  return send(cluster, scope, {
    node,
    namespace: DRIVER_NAMESPACE,
    step: { op, path: path.startsWith('/proc/') ? path : `/proc/1/root${path}` },
    long: op === 'read',
    pod: { hostPID: true, serviceAccountName: PLUGIN_ACCOUNT, automountServiceAccountToken: false },
    securityContext: { privileged: true },
  });
}

/** Looks for programs from a privileged pod on each node, in a namespace that lasts as long as the scope. */
export async function findPrograms(
  cluster: KubernetesCluster,
  scope: Scope,
  nodes: string[],
  names: string[],
): Promise<Map<string, ProgramViews>> {
  const { api, connection } = cluster;
  if (!connection.capabilities.disposable)
    skip('It takes a privileged pod, and the cluster is not marked as disposable.');
  const namespace = scope.nextName();
  const own = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels: levelLabels('privileged') } };
  scope.defer(() => api.remove(own));
  await api.apply(own);
  await api.apply(serviceAccount(namespace, WORKLOAD_ACCOUNT));
  await copyPullSecrets(cluster, namespace);
  const onNode = async (node: string): Promise<[string, ProgramViews]> => {
    const { views = {}, error } = await send(cluster, scope, {
      node,
      namespace,
      step: { op: 'programs', path: '/proc', names },
      pod: { hostPID: true, serviceAccountName: WORKLOAD_ACCOUNT, automountServiceAccountToken: false },
      securityContext: { privileged: true },
    });
    if (error !== undefined) throw new Error(`Could not look for programs on ${node}: ${error}`);
    return [node, views];
  };
  return new Map(await Promise.all(nodes.map(onNode)));
}

export function filesByPod(cluster: KubernetesCluster, scope: Scope): NodeFiles {
  const read = (node: string, path: string): Promise<StepResult> =>
    onNodeFile(cluster, scope, { node, op: 'read', path });
  return {
    async read(node, path) {
      const { content, error } = await read(node, path);
      if (content === undefined && error !== 'ENOENT') throw new Error(`Could not read ${path} on ${node}: ${error}`);
      if (Buffer.byteLength(content ?? '') >= LONGEST_READ) throw new Error(`${path} on ${node} is too long to read.`);
      return content;
    },
    async exists(node, path) {
      const { error = 'EISDIR' } = await read(node, path);
      if (error !== 'EISDIR' && error !== 'ENOENT') throw new Error(`Could not look for ${path} on ${node}: ${error}`);
      return error !== 'ENOENT';
    },
  };
}
