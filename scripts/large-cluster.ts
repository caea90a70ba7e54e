import pLimit from 'p-limit';
import { Api } from '../harness/platforms/kubernetes/api.ts';
import { jsonRequest } from '../harness/platforms/kubernetes/client/transport.ts';
import { requireServed } from '../harness/platforms/kubernetes/client/errors.ts';

const SIZE = { nodes: 1000, pods: 10_000, bindings: 10_000, namespaces: 100 };
const RBAC = 'rbac.authorization.k8s.io';

/** Without these, the controller manager would give the Nodes up, as no kubelet reports, and run out of their subnets. */
export const LARGE_CLUSTER_FLAGS = ['--node-monitor-grace-period=24h', '--node-cidr-mask-size=28'];

const nodeName = (index: number): string => `machine-${index % SIZE.nodes}`;
const namespaceName = (index: number): string => `team-${index % SIZE.namespaces}`;

/** Ready and cordoned, so that nothing is sent to it. It has no `kubernetes.io/os` label, which keeps kube-proxy away. */
function node(index: number): object {
  const name = nodeName(index);
  const resources = { cpu: '16', memory: '64Gi', pods: '110' };
  const image = (number: number): object => ({
    names: [`example.test/team/service-${number}@sha256:${'0'.repeat(64)}`, `example.test/team/service-${number}:1`],
    sizeBytes: 100_000_000,
  });
  const now = new Date().toISOString();
  return {
    metadata: { name, labels: { 'kubernetes.io/hostname': name, 'topology.kubernetes.io/zone': `zone-${index % 3}` } },
    spec: { unschedulable: true },
    status: {
      capacity: resources,
      allocatable: resources,
      addresses: [
        { type: 'InternalIP', address: `10.200.${Math.floor(index / 250)}.${(index % 250) + 1}` },
        { type: 'Hostname', address: name },
      ],
      conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime: now, lastTransitionTime: now }],
      images: Array.from({ length: 20 }, (_, number) => image(number)),
    },
  };
}

/** About as large as a pod of a Deployment with a sidecar. */
function pod(index: number): object {
  const container = (name: string): object => ({
    name,
    image: `example.test/team/${name}:1`,
    env: Array.from({ length: 10 }, (_, number) => ({ name: `SETTING_${number}`, value: `value-${index}-${number}` })),
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
    readinessProbe: { httpGet: { path: '/ready', port: 8080 } },
  });
  return {
    metadata: { name: `service-${index}`, labels: { 'app.kubernetes.io/name': `service-${index % 500}` } },
    spec: { nodeName: nodeName(index), serviceAccountName: 'service', containers: ['service', 'proxy'].map(container) },
  };
}

function binding(index: number): object {
  return {
    metadata: { name: `reader-${index}` },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'view' },
    subjects: [{ apiGroup: RBAC, kind: 'User', name: `reader-${index}` }],
  };
}

/** Fills a cluster with the objects of a large one. No machine or container stands behind them, and none has seatrial's labels. */
export async function growCluster(kubeconfig: string): Promise<void> {
  const { transport } = new Api(kubeconfig);
  const limit = pLimit(16);
  const create = (
    count: number,
    pathOf: (index: number) => string,
    make: (index: number) => object,
  ): Promise<unknown> =>
    limit.map(Array.from({ length: count }).keys(), async (index) => {
      const request = jsonRequest('POST', pathOf(index), make(index));
      requireServed(request, await transport.send(request));
    });
  const within =
    (api: string, plural: string) =>
    (index: number): string =>
      `${api}/namespaces/${namespaceName(index)}/${plural}`;
  await create(
    SIZE.namespaces,
    () => '/api/v1/namespaces',
    (index) => ({ metadata: { name: namespaceName(index) } }),
  );
  await create(SIZE.namespaces, within('/api/v1', 'serviceaccounts'), () => ({ metadata: { name: 'service' } }));
  await create(SIZE.nodes, () => '/api/v1/nodes', node);
  await create(SIZE.bindings, within(`/apis/${RBAC}/v1`, 'rolebindings'), binding);
  await create(SIZE.pods, within('/api/v1', 'pods'), pod);
}
