import type { Fault, Rule } from '../../../harness/sdk/index.ts';
import { CERTIFICATE_ROLES } from '../diagnosis/node-certificates.ts';
import { group, NODES, READ, rule, tlsBootstrapping, type PlannedBinding } from './bindings.ts';
import { exactlyGranted, type Granted } from './exact-grants.ts';
import { misconfigure, NO_KUBEADM_JOIN } from './misconfiguration.ts';

const READS_NODES = 'node-auth/nodes-cannot-read-other-nodes-or-their-pods';
const READS_CONFIGMAPS = 'node-auth/nodes-cannot-read-unrelated-configmaps';
const BOOTSTRAPPERS = group('system:bootstrappers');
const AUTOPILOT = 'ClusterRoleBinding system:nodes:autopilot';

function likeK0s(autopilot: Rule[]): Fault['apply'] {
  const profile = [rule(READ, 'configmaps', '', ['worker-config-default'])];
  return misconfigure(async (cluster) => {
    await cluster.removeKubeadmJoining();
    await cluster.add([
      ...tlsBootstrapping(BOOTSTRAPPERS),
      { name: 'worker-config', namespace: 'kube-system', subjects: [BOOTSTRAPPERS, NODES], role: profile },
      { name: 'system:nodes:autopilot', subjects: [NODES], role: autopilot },
    ]);
  });
}

const getConfigMaps = [rule('get', 'configmaps')];
const OPENSHIFT_CONFIGMAPS: PlannedBinding[] = [
  {
    name: 'shared-resource-viewers',
    namespace: 'openshift',
    subjects: [group('system:authenticated')],
    role: getConfigMaps,
  },
  { name: 'system:node-config-reader', namespace: 'openshift-node', subjects: [NODES], role: getConfigMaps },
  ...['openstack', 'kni', 'vsphere', 'nutanix'].map((platform) => ({
    name: 'host-networking-system-node',
    namespace: `openshift-${platform}-infra`,
    subjects: [NODES],
    role: getConfigMaps,
  })),
];

/** kind with the bindings that a distribution's sources make. None of these is a run of that distribution. */
export const likenessFaults: Fault[] = [
  {
    id: 'like-kubespray',
    title: 'A likeness of Kubespray: the binding kubespray:system:node gives system:nodes the role system:node.',
    distributions: ['kind'],
    apply: misconfigure((cluster) =>
      cluster.add([{ name: 'kubespray:system:node', subjects: [NODES], role: 'system:node' }]),
    ),
    breaks: [
      'node-auth/nodes-cannot-read-unrelated-secrets',
      READS_CONFIGMAPS,
      'node-auth/nodes-cannot-reach-unrelated-volumes',
      READS_NODES,
    ],
    ...exactlyGranted(
      [
        'read unrelated secrets',
        'read unrelated ConfigMaps',
        'read unrelated volumes',
        'change the status of unrelated claims',
        'read every Node',
        'read unrelated pods',
      ].map((does) => ['nodes', does, 'ClusterRoleBinding kubespray:system:node']),
    ),
  },
  {
    id: 'like-k0s',
    title: "A likeness of k0s from 1.35.1: Autopilot's binding lets nodes read all Nodes and pods.",
    distributions: ['kind'],
    exceptions: [NO_KUBEADM_JOIN],
    apply: likeK0s([
      rule(`${READ} update patch`, 'nodes'),
      rule(`${READ} delete`, 'pods'),
      rule('create', 'pods/eviction'),
      rule('get', 'namespaces', '', ['kube-system']),
      rule('get list', 'daemonsets', 'apps'),
    ]),
    breaks: [READS_NODES],
    ...exactlyGranted(['read every Node', 'read unrelated pods'].map((does) => ['nodes', does, AUTOPILOT])),
  },
  {
    id: 'like-older-k0s',
    title:
      "A likeness of k0s before 1.35.1: Autopilot's binding gives nodes every verb on Nodes, pods, namespaces and apps.",
    distributions: ['kind'],
    exceptions: [NO_KUBEADM_JOIN],
    apply: likeK0s([rule('*', 'nodes pods pods/eviction namespaces'), rule('*', '*', 'apps')]),
    breaks: [READS_NODES, 'node-auth/nodes-cannot-delete-themselves', 'node-auth/nodes-hold-nothing-harmful'],
    ...exactlyGranted(
      ['read every Node', 'read unrelated pods', 'delete Nodes', 'run workloads', 'delete namespaces'].map((does) => [
        'nodes',
        does,
        AUTOPILOT,
      ]),
    ),
  },
  {
    id: 'like-openshift',
    title: "A likeness of OpenShift's bindings: nodes read all Nodes, and the ConfigMaps of six namespaces.",
    distributions: ['kind'],
    apply: misconfigure((cluster) =>
      cluster.add([
        { name: 'system:node-proxiers', subjects: [NODES], role: 'system:node-proxier' },
        { name: 'system:sdn-readers', subjects: [NODES], role: [rule(READ, 'nodes namespaces')] },
        { name: 'node-service-accounts', subjects: [NODES], role: [rule('get list', 'serviceaccounts')] },
        {
          name: 'system-bootstrap-node-bootstrapper',
          subjects: [
            { kind: 'ServiceAccount', namespace: 'openshift-machine-config-operator', name: 'node-bootstrapper' },
          ],
          role: CERTIFICATE_ROLES.ask,
        },
        ...OPENSHIFT_CONFIGMAPS,
      ]),
    ),
    breaks: [READS_NODES, READS_CONFIGMAPS],
    ...exactlyGranted([
      ['nodes', 'read every Node', 'ClusterRoleBinding system:node-proxiers'],
      ['nodes', 'read every Node', 'ClusterRoleBinding system:sdn-readers'],
      ...OPENSHIFT_CONFIGMAPS.map(({ namespace, name }): Granted => [
        'nodes',
        'read unrelated ConfigMaps',
        `RoleBinding ${namespace}/${name}`,
      ]),
    ]),
  },
];
