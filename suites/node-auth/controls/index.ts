import { plainDriver, type Control, type Driver } from '../../../harness/sdk/index.ts';
import { withoutSecondNode } from '../../attach/second-node.ts';
import { CERTIFICATE_ROLES } from '../diagnosis/node-certificates.ts';
import { group, NODES, READ, rule, tlsBootstrapping } from '../faults/bindings.ts';
import { misconfigure, NO_KUBEADM_JOIN } from '../faults/misconfiguration.ts';
import { asUser } from './limited-user.ts';
import { withNodeDeleter } from './node-deleter.ts';

const BOOTSTRAPPERS = group('system:bootstrappers');
const OPERATOR = 'operator';
const ADMISSION_FILE = '/etc/kubernetes/admission.json';

const POD_SECURITY_BASELINE = {
  apiVersion: 'apiserver.config.k8s.io/v1',
  kind: 'AdmissionConfiguration',
  plugins: [
    {
      name: 'PodSecurity',
      configuration: {
        apiVersion: 'pod-security.admission.config.k8s.io/v1',
        kind: 'PodSecurityConfiguration',
        defaults: { enforce: 'baseline', warn: 'restricted', audit: 'restricted' },
        // The second holds kind's own provisioner, whose pods mount the host.
        exemptions: { namespaces: ['kube-system', 'local-path-storage'] },
      },
    },
  ],
};

/** A likeness is kind with the defaults that a distribution's sources or documents give. It is no run of that distribution. */
export const nodeAuthControls: Control[] = [
  {
    id: 'joining-node',
    title: 'One more Node is registered, and its kubelet has not reported yet.',
    distributions: ['kind', 'k3s'],
    apply: misconfigure((cluster) => cluster.addBareNode('joining')),
    external: {},
    tookEffect: ({ checks }) => checks.some(({ advice = [] }) => advice.some((line) => line.includes('Node joining '))),
  },
  {
    id: 'single-node',
    title: 'The cluster has one node, and any Node with no machine is deleted, as a cloud controller does.',
    distributions: ['kind', 'k3s'],
    target: (target) => ({ ...target, workers: 0 }),
    external: { route: withNodeDeleter },
    exceptions: [withoutSecondNode('attach/dead-node-gives-up-its-volume')],
    tookEffect: ({ settings }) => settings.some((line) => /^Deletions of a Node with no machine: [1-9]/.test(line)),
  },
  {
    id: 'user-who-may-not-impersonate',
    title: "The kubeconfig's user may do all that an administrator does, but may not impersonate.",
    distributions: ['kind', 'k3s'],
    apply: misconfigure((cluster) => {
      const verbs = `${READ} create update patch delete deletecollection bind escalate approve`;
      const role = [rule(verbs, '*', '*'), { verbs: ['get'], nonResourceURLs: ['*'] }];
      return cluster.bind({ kind: 'User', name: OPERATOR }, role);
    }),
    external: {
      route: (fixtures, directory) => asUser(OPERATOR, fixtures, directory),
    },
    exceptions: [
      { checks: ['node-auth/nodes-{can,cannot,create,get}-*'], outcome: 'skipped', reason: /impersonation/ },
    ],
  },
  {
    id: 'like-talos',
    title: 'A likeness of Talos: its bindings for tokens and nodes, and Pod Security at baseline by default.',
    distributions: ['kind'],
    target: (target) => ({
      ...target,
      files: { ...target.files, [ADMISSION_FILE]: JSON.stringify(POD_SECURITY_BASELINE) },
      args: {
        ...target.args,
        apiServer: [...target.args.apiServer, `--admission-control-config-file=${ADMISSION_FILE}`],
      },
    }),
    apply: misconfigure(async (cluster) => {
      await cluster.removeKubeadmJoining();
      await cluster.add([
        ...tlsBootstrapping(group('system:bootstrappers:nodes')),
        { name: 'nodes-ask-for-certificates', subjects: [NODES], role: CERTIFICATE_ROLES.ask },
        { name: 'system:talos-nodes', subjects: [NODES], role: [rule(READ, 'endpointslices', 'discovery.k8s.io')] },
      ]);
    }),
    exceptions: [NO_KUBEADM_JOIN],
  },
  {
    id: 'like-eks',
    title:
      'A likeness of EKS: kubelets are in system:bootstrappers too, and no binding lets a token join or a node renew.',
    distributions: ['kind'],
    apply: misconfigure(async (cluster) => {
      await cluster.addKubeletsTo(BOOTSTRAPPERS.name);
      await cluster.removeKubeadmJoining();
      const role = [rule('create', 'certificatesigningrequests/selfnodeserver', 'certificates.k8s.io')];
      await cluster.add([{ name: 'eks:node-bootstrapper', subjects: [BOOTSTRAPPERS, NODES], role }]);
    }),
    exceptions: [
      {
        checks: ['node-auth/bootstrap-token-joins-a-node', 'node-auth/nodes-renew-their-certificates'],
        outcome: 'unsupported',
        reason: /another way/,
      },
      NO_KUBEADM_JOIN,
    ],
  },
  {
    id: 'like-gardener',
    title: 'A likeness of a Gardener shoot: any token joins, and nodes hold a second credential for their agent.',
    distributions: ['kind'],
    target: (target) => ({
      ...target,
      nodeIdentities: [{ user: 'gardener.cloud:node-agent:machine:worker-1', groups: ['gardener.cloud:node-agents'] }],
    }),
    apply: misconfigure(async (cluster) => {
      await cluster.removeKubeadmJoining();
      const role = [rule('get', 'configmaps', '', ['shoot-info'])];
      await cluster.add([
        ...tlsBootstrapping(BOOTSTRAPPERS),
        { name: 'shoot-info-readers', namespace: 'kube-system', subjects: [group('system:authenticated')], role },
      ]);
    }),
    exceptions: [NO_KUBEADM_JOIN],
  },
  {
    id: 'like-minikube',
    title:
      "A likeness of minikube: kube-system's default account is an administrator, and the default class makes directories of mode 0777.",
    distributions: ['kind'],
    deployment(deployment, node) {
      const standard: Driver = {
        ...plainDriver('standard', node),
        fsGroupPolicy: 'None',
        parameters: { mode: '0777' },
        defaultClass: true,
      };
      return { ...deployment, drivers: [...deployment.drivers, standard] };
    },
    apply: misconfigure((cluster) => {
      const subjects = [{ kind: 'ServiceAccount', namespace: 'kube-system', name: 'default' }];
      return cluster.add([{ name: 'minikube-rbac', subjects, role: 'cluster-admin' }]);
    }),
  },
];
