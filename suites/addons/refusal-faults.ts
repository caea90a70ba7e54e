import { accountIdentity, imageOf, notYet, plainDriver } from '../../harness/sdk/index.ts';
import type { Control, Fault, Fixtures } from '../../harness/sdk/index.ts';
import { RBAC } from '../node-auth/fixtures/grants.ts';

const NAMESPACE = 'kube-system';
const READ = ['get', 'list', 'watch'];

/** A pod and its account, on the node's network, so that it needs no other add-on. */
async function addPods({ kube }: Fixtures, account: string, specs: Record<string, object>): Promise<void> {
  await kube.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace: NAMESPACE, name: account } });
  for (const [name, given] of Object.entries(specs)) {
    const spec = { serviceAccountName: account, hostNetwork: true, tolerations: [{ operator: 'Exists' }], ...given };
    await kube.apply({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace: NAMESPACE, name }, spec });
  }
}

/** One loop of the controller manager stands in for CoreDNS, which not every node has: it watches the same resources. */
async function addEndpointWatcher(fixtures: Fixtures): Promise<void> {
  const name = 'endpoint-watcher';
  const rules = [{ apiGroups: [''], resources: ['endpoints', 'services'], verbs: READ }];
  const { kube, waitFor } = fixtures;
  const header = { apiVersion: `${RBAC}/v1`, metadata: { name } };
  await kube.apply({ ...header, kind: 'ClusterRole', rules });
  const subjects = [{ kind: 'ServiceAccount', namespace: NAMESPACE, name }];
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name };
  await kube.apply({ ...header, kind: 'ClusterRoleBinding', roleRef, subjects });
  const { nodeName, containers } = await waitFor("the controller manager's pod", async () => {
    const pods = await kube.list({ apiVersion: 'v1', kind: 'Pod', namespace: NAMESPACE });
    return pods.find(({ metadata }) => metadata?.labels?.component === 'kube-controller-manager')?.spec;
  });
  const command = [
    'kube-controller-manager',
    '--controllers=endpointslicemirroring',
    '--leader-elect=false',
    '--secure-port=0',
  ];
  await addPods(fixtures, name, {
    [name]: { nodeName, containers: [{ name, image: containers[0]?.image, command }] },
  });
  const { user } = accountIdentity(NAMESPACE, name);
  await waitFor(`the pod ${name} to ask for EndpointSlices`, async () => {
    const entries = (await kube.auditLog?.entries()) ?? [];
    const asked = entries.some(
      (entry) => entry.user.username === user && entry.objectRef?.resource === 'endpointslices',
    );
    return asked || notYet('no such request in the audit log');
  });
}

export const refusalFaults: Fault[] = [
  {
    id: 'add-on-role-lacks-endpointslices',
    title:
      "An add-on's new version watches EndpointSlices, and its role is still the old one. Its pod runs and is ready.",
    report: 'https://github.com/aws/eks-distro/issues/545',
    distributions: ['kind'],
    apply: addEndpointWatcher,
    breaks: ['addons/no-component-is-refused'],
    names: [/system:serviceaccount:kube-system:endpoint-watcher/, /resources:\s+- endpointslices\s+verbs:\s+- list/],
    causes: [/^refused: \S+:endpoint-watcher list endpointslices\.discovery\.k8s\.io$/],
  },
];

const PROBER = 'feature-finder';
const OPTIONAL = [
  'api/v1/namespaces/kube-system',
  'apis/apiextensions.k8s.io/v1/customresourcedefinitions/servicemonitors.monitoring.coreos.com',
  'api/v1/namespaces/kube-system/configmaps/kubeadm-config',
  ...Array.from({ length: 6 }, () => 'api/v1/nodes'),
];

function addProbers(fixtures: Fixtures): Promise<void> {
  const tokenFile = '/var/run/secrets/kubernetes.io/serviceaccount/token';
  const server = 'https://$(KUBERNETES_SERVICE_HOST):$(KUBERNETES_SERVICE_PORT)';
  const steps = OPTIONAL.map((path) => ({ op: 'get', path: `${server}/${path}`, tokenFile }));
  const image = imageOf(fixtures.deployment, 'probe');
  const containers = [{ name: 'main', image, args: ['--report=-', JSON.stringify(steps)] }];
  const pods = fixtures.cluster.nodes.map(({ name }) => [
    `${PROBER}-${name}`,
    { nodeName: name, restartPolicy: 'Never', containers },
  ]);
  return addPods(fixtures, PROBER, Object.fromEntries(pods));
}

export const refusalControls: Control[] = [
  {
    id: 'add-on-only-probes',
    title:
      'On every node, an add-on with no role asks for optional objects, tries one of them six times, and does without.',
    distributions: ['kind', 'k3s'],
    // A driver brings the probe's image to the nodes.
    deployment: (deployment, node) =>
      deployment.drivers.length > 0 ? deployment : { ...deployment, drivers: [plainDriver('bystander', node)] },
    apply: addProbers,
    tookEffect: ({ checks }) => checks.some(({ advice }) => advice?.some((text) => text.includes(PROBER))),
  },
];
