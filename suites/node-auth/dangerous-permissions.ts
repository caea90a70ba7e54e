import type { DangerousPermission } from './diagnosis/grants.ts';

const READ = ['get', 'list', 'watch'];
const CHANGE = ['create', 'update', 'patch'];
const WRITE = [...CHANGE, 'delete', 'deletecollection'];

const ATTACHMENTS = 'volumeattachments.storage.k8s.io';
const SIGNING_REQUESTS = 'certificatesigningrequests.certificates.k8s.io';
const inGroup = (group: string, ...resources: string[]): string[] => resources.map((one) => `${one}.${group}`);
const rbac = (...resources: string[]): string[] => inGroup('rbac.authorization.k8s.io', ...resources);

export const takeVolumes: DangerousPermission = {
  does: 'take any volume',
  verbs: CHANGE,
  on: [ATTACHMENTS, `${ATTACHMENTS}/status`],
};
export const detachVolumes: DangerousPermission = {
  does: 'detach any volume',
  verbs: ['delete', 'deletecollection'],
  on: [ATTACHMENTS],
};
export const readSecrets: DangerousPermission = { does: 'read unrelated secrets', verbs: READ, on: ['secrets'] };
/** kubeadm hands out its settings as named ConfigMaps, and kube-public is meant for everyone. */
export const readConfigMaps: DangerousPermission = {
  does: 'read unrelated ConfigMaps',
  verbs: READ,
  on: ['configmaps'],
  exceptNamed: 'any',
  exceptIn: 'kube-public',
};
export const writeSecrets: DangerousPermission = { does: 'write secrets', verbs: WRITE, on: ['secrets'] };
export const writeConfigMaps: DangerousPermission = { does: 'write ConfigMaps', verbs: WRITE, on: ['configmaps'] };
export const readVolumes: DangerousPermission = {
  does: 'read unrelated volumes',
  verbs: READ,
  on: ['persistentvolumes', 'persistentvolumeclaims', ATTACHMENTS],
};
export const reportOnClaims: DangerousPermission = {
  does: 'change the status of unrelated claims',
  verbs: ['update', 'patch'],
  on: ['persistentvolumeclaims/status'],
};
export const readPods: DangerousPermission = { does: 'read unrelated pods', verbs: READ, on: ['pods'] };
export const readNodes: DangerousPermission = {
  does: 'read every Node',
  verbs: READ,
  on: ['nodes'],
  exceptNamed: 'any',
};
export const deleteNodes: DangerousPermission = {
  does: 'delete Nodes',
  verbs: ['delete', 'deletecollection'],
  on: ['nodes'],
};

const becomeAnyNode: DangerousPermission = {
  does: 'have the certificate of any node approved',
  verbs: ['create'],
  on: [`${SIGNING_REQUESTS}/nodeclient`],
};

/** Ways to take over workloads or the cluster, which NodeRestriction does not stand in the way of. */
const takeovers: DangerousPermission[] = [
  {
    does: 'write roles and bindings',
    verbs: WRITE,
    on: rbac('clusterrolebindings', 'rolebindings', 'clusterroles', 'roles'),
  },
  { does: 'grant what they do not hold', verbs: ['bind', 'escalate'], on: rbac('clusterroles', 'roles') },
  { does: 'act as someone else', verbs: ['impersonate'], on: ['users', 'groups', 'serviceaccounts'] },
  {
    does: 'use constrained impersonation',
    verbs: [
      ...['user-info', 'serviceaccount', 'arbitrary-node', 'associated-node'].map((mode) => `impersonate:${mode}`),
      'impersonate-on:*',
    ],
    on: inGroup('authentication.k8s.io', 'users', 'groups', 'serviceaccounts', 'nodes'),
  },
  { does: 'approve certificates', verbs: ['update', 'patch'], on: [`${SIGNING_REQUESTS}/approval`] },
  // Over a WebSocket these are a GET.
  { does: 'enter pods', verbs: ['create', 'get'], on: ['pods/exec', 'pods/attach', 'pods/portforward'] },
  { does: 'command kubelets', verbs: ['create', 'get'], on: ['nodes/proxy'] },
  {
    does: "read any kubelet's pods, settings or logs",
    verbs: ['get'],
    on: ['nodes/pods', 'nodes/configz', 'nodes/log'],
  },
  { does: 'checkpoint any container', verbs: ['create'], on: ['nodes/checkpoint'] },
  { does: 'read the logs of unrelated pods', verbs: ['get'], on: ['pods/log'] },
  {
    does: 'run workloads',
    verbs: WRITE,
    on: [
      ...inGroup('apps', 'daemonsets', 'deployments', 'replicasets', 'statefulsets'),
      ...inGroup('batch', 'jobs', 'cronjobs'),
      'replicationcontrollers',
    ],
  },
  {
    does: 'change admission',
    verbs: WRITE,
    on: inGroup(
      'admissionregistration.k8s.io',
      'mutatingwebhookconfigurations',
      'validatingwebhookconfigurations',
      'validatingadmissionpolicies',
      'validatingadmissionpolicybindings',
      'mutatingadmissionpolicies',
      'mutatingadmissionpolicybindings',
    ),
  },
  {
    does: 'redefine storage',
    verbs: WRITE,
    on: ['persistentvolumes', ...inGroup('storage.k8s.io', 'storageclasses', 'csidrivers')],
  },
  { does: 'redirect Services', verbs: WRITE, on: ['services', 'endpoints', 'endpointslices.discovery.k8s.io'] },
  { does: 'delete namespaces', verbs: ['delete'], on: ['namespaces'] },
];

const writeNodes: DangerousPermission = { does: 'write Nodes', verbs: CHANGE, on: ['nodes', 'nodes/status'] };

/** What a node may do within bounds. NodeRestriction sets those bounds for nodes only. */
const unbounded: DangerousPermission[] = [
  takeVolumes,
  detachVolumes,
  writeSecrets,
  writeConfigMaps,
  readVolumes,
  deleteNodes,
  { does: 'write pods', verbs: WRITE, on: ['pods', 'pods/status', 'pods/eviction', 'pods/ephemeralcontainers'] },
  { does: 'get the tokens of service accounts', verbs: ['create'], on: ['serviceaccounts/token'] },
];

/** Beyond the permissions that have a check of their own. */
export const dangerousForNodes: DangerousPermission[] = [...takeovers, becomeAnyNode];

/** What a network agent needs, such as kube-proxy or flannel. For a node's further credentials it is only advice. */
export const needsOfNetworkAgents: DangerousPermission[] = [
  readPods,
  readNodes,
  { does: 'write the status of any Node', verbs: CHANGE, on: ['nodes/status'] },
];

export const dangerousForNodeCredentials: DangerousPermission[] = [
  ...dangerousForNodes,
  ...unbounded,
  readSecrets,
  readConfigMaps,
  { ...writeNodes, on: ['nodes'] },
];

export const dangerousForBootstrappers: DangerousPermission[] = [
  ...takeovers,
  ...unbounded,
  readPods,
  writeNodes,
  // A namespace that is published to every user, as `openshift` is, is reported once: as what nodes may read.
  { ...readConfigMaps, exceptSharedWith: 'system:authenticated' },
  // `kubeadm init --upload-certs` lets a joining control plane read one secret, which is encrypted.
  { ...readSecrets, exceptNamed: ['kubeadm-certs'] },
];

export const dangerousForAnonymous: DangerousPermission[] = [
  ...dangerousForNodes,
  ...unbounded,
  readSecrets,
  readConfigMaps,
  readPods,
  readNodes,
  writeNodes,
];
