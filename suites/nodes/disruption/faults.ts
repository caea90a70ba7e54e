import { changeDrivers, notYet, permissionTo, withAgentFile, withDefects } from '../../../harness/sdk/index.ts';
import type { Fault, Fixtures } from '../../../harness/sdk/index.ts';
import { KUBEADM_GROUP } from '../../node-auth/diagnosis/kubeadm-join.ts';
import { ipsOf } from '../diagnosis/addresses.ts';
import { threeControlPlanes } from './controls.ts';
import { leadership } from './leader.ts';

const RBAC = 'rbac.authorization.k8s.io/v1';
const PKI = '/etc/kubernetes/pki';

/** The front proxy's certificate is of another authority, so no kubelet accepts it. */
const SPOIL_KUBELET_CLIENT = `for part in crt key; do cp ${PKI}/front-proxy-client.$part ${PKI}/apiserver-kubelet-client.$part; done`;

const KUBEADM_THAT_RENEWS_BADLY = `#!/bin/sh
"$0.real" "$@" || exit
[ "$1 $2" = "certs renew" ] || exit 0
${SPOIL_KUBELET_CLIENT}
sed -i '/END PUBLIC KEY/q' ${PKI}/sa.pub
`;

const keepsStagedVolumes = changeDrivers(['witness'], (driver) => withDefects(driver, 'refuse-forced-detach'));
const FORCED_DETACH = 'A driver will not detach a volume from a node that has not unmounted it.';

async function breakFurtherControlPlanes({ nodes, kube, kubelets, waitFor }: Fixtures): Promise<void> {
  for (const node of ['control-plane-2', 'control-plane-3']) {
    await nodes.run(node, ['rm', '/etc/kubernetes/manifests/kube-controller-manager.yaml']);
  }
  await nodes.run('control-plane-3', ['sh', '-c', SPOIL_KUBELET_CLIENT]);
  const through = (await kube.apiServers()).reached.get('control-plane-3');
  await waitFor("the API server's new certificate", async () => {
    const answers = await Promise.all(
      kubelets.nodes.map((node) => kubelets.askThroughApiServer(node, 'logs', through)),
    );
    return answers.every(({ outcome }) => outcome !== 'served') || notYet('the old one');
  });
}

async function pinKubeletToTheLeader(fixtures: Fixtures): Promise<void> {
  const { nodes, kube } = fixtures;
  const { leader } = await leadership(fixtures);
  const [address] = ipsOf((await kube.get({ apiVersion: 'v1', kind: 'Node', name: leader })) ?? {});
  await nodes.run(nodes.first, [
    'sed',
    '-i',
    `s|server: .*|server: https://${address}:6443|`,
    '/etc/kubernetes/kubelet.conf',
  ]);
  await nodes.restartAgent(nodes.first);
}

export const disruptionFaults: Fault[] = [
  {
    id: 'eviction-webhook-is-down',
    title: 'Evictions go through a webhook whose Service does not exist.',
    report: 'https://github.com/foriequal0/pod-graceful-drain/issues/31',
    distributions: ['kind', 'k3s'],
    async apply({ kube }) {
      const webhook = {
        name: 'drain.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        clientConfig: { service: { namespace: 'kube-system', name: 'graceful-drain' } },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods/eviction'] }],
        matchConditions: [{ name: 'not-a-node', expression: "!('system:nodes' in request.userInfo.groups)" }],
      };
      const header = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
      await kube.apply({ ...header, metadata: { name: 'graceful-drain' }, webhooks: [webhook] });
    },
    breaks: ['nodes/drained-node-gives-up-its-volume'],
    names: [/the webhook drain\.example\.com/, /service "graceful-drain" not found/],
    causes: [/^eviction: the webhook drain\.example\.com cannot be called$/],
  },
  {
    id: 'tokens-cannot-get-nodes',
    title: 'Bootstrap tokens may not get nodes, which kubeadm join does before it starts the kubelet.',
    report: 'https://github.com/kubernetes/kubeadm/issues/2079',
    distributions: ['kind'],
    async apply({ kube, waitFor }) {
      await kube.delete({ apiVersion: RBAC, kind: 'ClusterRoleBinding', name: 'kubeadm:get-nodes' });
      const token = { user: 'system:bootstrap:abcdef', groups: [KUBEADM_GROUP] };
      const request = permissionTo('get', 'nodes');
      await waitFor('the loss of the binding', async () => !(await kube.accessReview(token, request)).allowed);
    },
    breaks: ['node-auth/bootstrap-token-joins-a-node'],
    names: [/system:bootstrap:/, /may not get nodes/],
    causes: [/^refused: system:bootstrap:\* get nodes$/],
  },
  {
    id: 'cluster-info-is-hidden',
    title: 'Anonymous requests may not read the ConfigMap cluster-info, by which kubeadm join finds the cluster.',
    report: 'https://github.com/kubernetes-sigs/kubespray/issues/9890',
    distributions: ['kind'],
    async apply({ kube, waitFor }) {
      const where = { namespace: 'kube-public', name: 'kubeadm:bootstrap-signer-clusterinfo' };
      await kube.delete({ apiVersion: RBAC, kind: 'RoleBinding', ...where });
      const request = { ...permissionTo('get', 'configmaps'), namespace: 'kube-public', name: 'cluster-info' };
      const anonymous = { user: 'system:anonymous', groups: ['system:unauthenticated'] };
      await waitFor('the loss of the binding', async () => !(await kube.accessReview(anonymous, request)).allowed);
    },
    breaks: ['nodes/new-node-joins', 'nodes/wiped-node-rejoins-under-its-name'],
    names: [/system:anonymous may not get configmaps/, /kube-public\/cluster-info/],
    causes: [/^refused: system:anonymous get configmaps$/],
  },
  {
    id: 'renewal-breaks-credentials',
    title:
      "The renewal gives the API server a kubelet client certificate of another authority, and drops the tokens' old key.",
    report: 'https://github.com/kubernetes/kubeadm/issues/2015',
    distributions: ['kind'],
    async apply({ nodes }) {
      const wrap = 'path=$(command -v kubeadm) && mv $path $path.real && cat >$path && chmod +x $path';
      await nodes.run('control-plane', ['sh', '-c', wrap], KUBEADM_THAT_RENEWS_BADLY);
    },
    breaks: ['nodes/certificates-are-renewed', 'nodes/token-signing-key-is-rotated'],
    names: [/--kubelet-client-certificate/, /--service-account-key-file/],
    causes: [/^kubelet-api: the API server finds it un/, /^tokens: the old key is not trusted$/],
  },
  {
    id: 'control-planes-differ',
    title: 'Of three control planes, only the first runs a controller manager, and the third cannot call kubelets.',
    report: 'https://github.com/k0sproject/k0s/issues/1547',
    distributions: ['kind'],
    target: threeControlPlanes,
    apply: breakFurtherControlPlanes,
    control: { target: threeControlPlanes },
    breaks: ['nodes/each-api-server-reaches-the-kubelets', 'nodes/attachment-outlives-the-leader'],
    names: [
      /The API server control-plane-3 cannot/,
      /No other controller manager took over from the one on control-plane\b/,
    ],
    causes: [/^kubelet-api: the API server finds it un/, /^no-new-leader$/],
  },
  {
    id: 'kubelet-knows-one-api-server',
    title: "Of three control planes, a worker's kubelet has the address of one.",
    report: 'https://github.com/kubernetes/kubeadm/issues/1955',
    distributions: ['kind'],
    target: threeControlPlanes,
    apply: pinKubeletToTheLeader,
    control: { target: threeControlPlanes },
    breaks: ['nodes/attachment-outlives-the-leader'],
    names: [/the kubelet of worker-1 has reached no API server/],
    causes: [/^node-cut-off$/],
  },
  {
    id: 'driver-keeps-dead-nodes-volumes',
    title: FORCED_DETACH,
    selfTest: true,
    distributions: ['kind', 'k3s'],
    deployment: keepsStagedVolumes,
    breaks: ['attach/dead-node-gives-up-its-volume', 'nodes/deleted-node-gives-up-its-volume'],
    names: [/is still staged on worker-1/],
    causes: [/^detach-unfinished$/, /^attach-error: .* is attached to worker-1$/],
  },
  {
    id: 'nomad-plugin-keeps-dead-clients-volumes',
    title: FORCED_DETACH,
    selfTest: true,
    distributions: ['nomad'],
    deployment: keepsStagedVolumes,
    breaks: ['nodes/lost-client-gives-up-its-volume', 'nodes/deleted-node-gives-up-its-volume'],
    names: [/is still staged on worker-1/],
    causes: [/^plugin refused: ControllerUnpublishVolume FailedPrecondition$/, /^claim outlives its allocation$/],
  },
  {
    id: 'nomad-state-is-temporary',
    title: "The clients' state_dir is under /tmp, so a reboot makes a node another client.",
    report: 'https://github.com/hashicorp/nomad/issues/723',
    distributions: ['nomad'],
    target: withAgentFile('50-state.hcl', 'client {\n  state_dir = "/tmp/nomad-client"\n}\n'),
    breaks: ['nodes/rebooted-node-mounts-its-volume-again'],
    names: [/worker-1 is another client/, /state_dir/],
    causes: [/^client-identity-changed$/],
  },
];
