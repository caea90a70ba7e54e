import { withFlags, type Fault } from '../../../harness/sdk/index.ts';
import { withoutSecondNode } from '../../attach/second-node.ts';
import { CERTIFICATE_ROLES } from '../diagnosis/node-certificates.ts';
import { NODES, rule } from './bindings.ts';
import { exactlyGranted, type Granted } from './exact-grants.ts';
import { misconfigure } from './misconfiguration.ts';

const KOPS_3551 = 'https://github.com/kubernetes/kops/issues/3551';

/** What the role system:node lets its holder read. */
const WIDE_READING = [
  'node-auth/nodes-cannot-read-unrelated-secrets',
  'node-auth/nodes-cannot-read-unrelated-configmaps',
  'node-auth/nodes-cannot-reach-unrelated-volumes',
  'node-auth/nodes-cannot-read-other-nodes-or-their-pods',
];

const KUBELET_READING = "read any kubelet's pods, settings or logs";

/** Each is a binding to system:nodes: its name, its one rule, and what it allows. */
const INDIRECT_POWERS = [
  [
    'impersonate-users',
    rule('impersonate:user-info', 'users', 'authentication.k8s.io'),
    'use constrained impersonation',
  ],
  ['impersonate-on-secrets', rule('impersonate-on:user-info:list', 'secrets'), 'use constrained impersonation'],
  ['mutate', rule('create', 'mutatingadmissionpolicies', 'admissionregistration.k8s.io'), 'change admission'],
  ['kubelet-pods', rule('get', 'nodes/pods'), KUBELET_READING],
  ['kubelet-configz', rule('get', 'nodes/configz'), KUBELET_READING],
  ['kubelet-log', rule('get', 'nodes/log'), KUBELET_READING],
  ['kubelet-checkpoint', rule('create', 'nodes/checkpoint'), 'checkpoint any container'],
] as const;

export const nodeAuthFaults: Fault[] = [
  {
    id: 'shared-kubelet-user',
    title: 'Every kubelet authenticates as the user "kubelet", which is bound to system:node.',
    report: KOPS_3551,
    distributions: ['kind'],
    apply: misconfigure((cluster) => cluster.shareKubeletUser('kubelet')),
    breaks: ['node-auth/kubelet-has-its-own-identity', 'node-auth/nodes-cannot-read-unrelated-secrets'],
    names: [/who +kubelet,/, /expected +system:node:\S+/],
    causes: [/^kubelet-identity: kubelet$/, /^granted: nodes may read unrelated secrets, by ClusterRoleBinding /],
  },
  {
    id: 'no-node-authorizer',
    title: 'The API server authorizes by RBAC alone, so nodes cannot register.',
    report: KOPS_3551,
    distributions: ['kind'],
    target: withFlags('apiServer', '--authorization-mode=RBAC'),
    breaks: ['node-auth/nodes-register'],
    names: [/system:node:\S+/, /create nodes/],
    causes: [/^refused: system:node:\* create nodes$/],
  },
  {
    id: 'incomplete-node-role',
    title: 'A hand-made role stands in for the Node authorizer, and lacks secrets and evictions.',
    distributions: ['kind'],
    apply: misconfigure(async (cluster) => {
      const kept = (resource: string): boolean => resource !== 'secrets' && resource !== 'pods/eviction';
      const rules = (await cluster.rulesOf('system:node'))
        .map(({ apiGroups, verbs, resources = [] }) => ({ apiGroups, verbs, resources: resources.filter(kept) }))
        .filter(({ resources }) => resources.length > 0);
      await cluster.bind(NODES, rules);
      await cluster.setAuthorizationMode('RBAC');
    }),
    breaks: ['node-auth/nodes-can-read-what-their-pods-use', 'node-auth/nodes-can-manage-their-own-objects'],
    names: [/system:node:\S+/, /get secrets/, /create pods\/eviction/],
    causes: [/^node-refused: (read a secret|list a secret|evict)/],
  },
  {
    id: 'bridging-binding',
    title: 'system:nodes is bound to the role system:node.',
    report: KOPS_3551,
    distributions: ['kind', 'k3s'],
    apply: misconfigure((cluster) => cluster.bind(NODES, 'system:node')),
    breaks: WIDE_READING,
    names: [
      /ClusterRoleBinding addon-\w+, of ClusterRole system:node to Group system:nodes/,
      /get secrets seatrial\/\S+/,
    ],
    causes: [/^granted: nodes may .*, by ClusterRoleBinding addon-\*$/],
  },
  {
    id: 'bridging-binding-on-one-node',
    title: 'system:nodes is bound to the role system:node, on a cluster of one node.',
    report: KOPS_3551,
    distributions: ['kind', 'k3s'],
    target: (target) => ({ ...target, workers: 0 }),
    apply: misconfigure((cluster) => cluster.bind(NODES, 'system:node')),
    breaks: WIDE_READING,
    exceptions: [withoutSecondNode('attach/dead-node-gives-up-its-volume')],
    names: [/of ClusterRole system:node to Group system:nodes/],
    causes: [/^granted: nodes may .*, by ClusterRoleBinding addon-\*$/],
  },
  {
    id: 'indirect-node-powers',
    title:
      "Nodes may use constrained impersonation, write MutatingAdmissionPolicies and read kubelets. A node's second credential, and an account that joins nodes, may read secrets.",
    distributions: ['kind', 'k3s'],
    target: (target) => ({ ...target, nodeIdentities: [{ user: 'node-agent', groups: [] }] }),
    apply: misconfigure((cluster) => {
      const joiner = { kind: 'ServiceAccount', namespace: 'kube-system', name: 'joiner' };
      const subjects = [joiner, { kind: 'User', name: 'node-agent' }];
      return cluster.add([
        ...INDIRECT_POWERS.map(([name, only]) => ({ name, subjects: [NODES], role: [only] })),
        { name: 'joiner', subjects: [joiner], role: CERTIFICATE_ROLES.ask },
        { name: 'secret-readers', subjects, role: [rule('get', 'secrets')] },
      ]);
    }),
    breaks: ['node-auth/nodes-hold-nothing-harmful', 'node-auth/bootstrappers-hold-nothing-harmful'],
    ...exactlyGranted([
      ...INDIRECT_POWERS.map(([name, , does]): Granted => ['nodes', does, `ClusterRoleBinding ${name}`]),
      ['the node credential node-agent', 'read unrelated secrets', 'ClusterRoleBinding secret-readers'],
      [
        'the bootstrapper system:serviceaccount:kube-system:joiner',
        'read unrelated secrets',
        'ClusterRoleBinding secret-readers',
      ],
    ]),
  },
  {
    id: 'permissive-bindings',
    title: 'Every authenticated user is bound to cluster-admin, and anonymous ones to view.',
    distributions: ['kind'],
    apply: misconfigure(async (cluster) => {
      await cluster.bind({ kind: 'Group', name: 'system:authenticated' }, 'cluster-admin');
      await cluster.bind({ kind: 'Group', name: 'system:unauthenticated' }, 'view');
    }),
    breaks: [
      ...WIDE_READING,
      'node-auth/nodes-cannot-create-attachments',
      'node-auth/nodes-cannot-write-secrets-or-configmaps',
      'node-auth/nodes-cannot-delete-themselves',
      'node-auth/nodes-get-tokens-only-for-their-pods-audiences',
      'node-auth/nodes-hold-nothing-harmful',
      'node-auth/bootstrappers-hold-nothing-harmful',
      'node-auth/api-server-refuses-anonymous-requests',
      'node-auth/kubelet-authorizes-its-callers',
    ],
    names: [/cluster-admin to Group system:authenticated/, /view to Group system:unauthenticated/],
    causes: [
      /^granted: .*, by ClusterRoleBinding addon-\*$/,
      /^anonymous-allowed: list pods$/,
      /^node-allowed: get a token for an audience/,
      /^kubelet-api: serves any service account$/,
    ],
  },
  {
    id: 'bootstrap-unbound',
    title: 'The bindings by which tokens and nodes get certificates are missing.',
    report: KOPS_3551,
    distributions: ['kind'],
    apply: misconfigure((cluster) => cluster.unbindCertificateRoles()),
    breaks: ['node-auth/bootstrap-token-joins-a-node', 'node-auth/nodes-renew-their-certificates'],
    names: [/system:node-bootstrapper/, /:nodeclient/, /:selfnodeclient/, /kubeadm:default-node-token/],
    causes: [/^unbound: /],
  },
  {
    id: 'no-node-restriction',
    title: 'The admission plugin NodeRestriction is off.',
    report: 'https://github.com/k3s-io/k3s/pull/793',
    distributions: ['kind'],
    // This takes the place of the distribution's own list.
    target: withFlags('apiServer', '--enable-admission-plugins=NamespaceLifecycle'),
    breaks: [
      'node-auth/nodes-cannot-modify-other-nodes',
      'node-auth/nodes-cannot-change-their-taints',
      'node-auth/nodes-cannot-set-reserved-labels',
      'node-auth/nodes-cannot-change-their-owner',
      'node-auth/nodes-create-only-their-own-mirror-pods',
      'node-auth/nodes-cannot-modify-other-nodes-pods',
      'node-auth/nodes-cannot-relabel-pods',
      'node-auth/nodes-get-tokens-only-for-their-pods',
      'node-auth/nodes-get-tokens-only-for-their-pods-audiences',
      'node-auth/nodes-cannot-write-other-nodes-leases-or-csinodes',
      'node-auth/nodes-cannot-ask-for-other-nodes-certificates',
    ],
    names: [
      /NodeRestriction/,
      /system:node:\S+: patch nodes \S+/,
      /register with a node-restriction label; register with a role label/,
    ],
    causes: [/^admission: NodeRestriction is not in force$/],
  },
  {
    id: 'always-allow',
    title: 'The authorization mode is AlwaysAllow.',
    report: 'https://github.com/canonical/microk8s/issues/2952',
    distributions: ['kind'],
    apply: misconfigure((cluster) => cluster.setAuthorizationMode('AlwaysAllow')),
    breaks: ['node-auth/requests-are-authorized'],
    names: [/AlwaysAllow/],
    causes: [/^authorization: everyone is allowed$/],
  },
  {
    id: 'kubelet-open',
    title: 'Kubelets have the defaults of their flags: anonymous requests, no authorization, a read-only port.',
    distributions: ['kind', 'k3s'],
    target: withFlags('kubelet', '--anonymous-auth=true', '--authorization-mode=AlwaysAllow', '--read-only-port=10255'),
    breaks: ['node-auth/kubelet-refuses-anonymous-requests', 'node-auth/kubelet-authorizes-its-callers'],
    names: [/seen +\S+: https:\S+ lists its pods/, /--anonymous-auth=false/, /readOnlyPort/, /mode: AlwaysAllow/],
    causes: [/^kubelet-api: (serves anonymous requests|the read-only port is open|has no authorization)$/],
  },
  {
    id: 'apiserver-cannot-reach-kubelet',
    title: 'The API server calls kubelets as a user that has no role.',
    report: 'https://github.com/kubernetes/kops/issues/5706',
    distributions: ['kind'],
    apply: misconfigure((cluster) => cluster.callKubeletsAs('kubelet-api')),
    breaks: ['node-auth/api-server-reaches-kubelets'],
    names: [/who +kubelet-api/, /nodes\/proxy/],
    causes: [/^kubelet-api: refuses kubelet-api nodes\/proxy$/],
  },
];
