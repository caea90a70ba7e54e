import { notYet, permissionTo, type Fault, type Fixtures } from '../../../harness/sdk/index.ts';
import { KubeadmNode } from '../../node-auth/faults/kubeadm-node.ts';
import { issueCertificate } from '../../node-auth/fixtures/certificates.ts';
import { ipsOf } from '../diagnosis/addresses.ts';
import { SERVING_SIGNER } from '../diagnosis/serving-requests.ts';
import { giveProviderId, removeTaint, request, withExternalProvider, withVerifiedKubelets } from './cloud-steps.ts';
import { addVolumesWithoutTools, addVolumesWithTools } from './network-volumes.ts';

const SERVING_CERTIFICATE = '/var/lib/kubelet/pki/kubelet-server-current.pem';

async function serveWithoutAddress(fixtures: Fixtures): Promise<void> {
  const { nodes, kube, waitFor } = fixtures;
  const node = nodes.first;
  const applicant = {
    user: `system:node:${node}`,
    groups: ['system:nodes'],
    signerName: SERVING_SIGNER,
    hosts: [node],
  };
  const { cert, key } = await issueCertificate(fixtures, applicant);
  await new KubeadmNode(fixtures, node).write(SERVING_CERTIFICATE, cert + key);
  await nodes.restartAgent(node);
  await waitFor(`the API server to reject the certificate of ${node}`, async () => {
    const { message } = await kube.send('GET', `/api/v1/nodes/${node}/proxy/healthz`);
    return message.includes('x509: ') || notYet(message);
  });
}

/** The address stays as a host name, so that the API server still reaches the kubelet. */
async function initializeByHand(fixtures: Fixtures): Promise<void> {
  const { name } = KubeadmNode.controlPlane(fixtures);
  const node = await fixtures.kube.get({ apiVersion: 'v1', kind: 'Node', name });
  const addresses = [{ type: 'Hostname', address: ipsOf(node ?? {})[0] }];
  await giveProviderId(fixtures, fixtures.nodes.first);
  await removeTaint(fixtures, name);
  await request(fixtures, { ...permissionTo('patch', 'nodes/status'), name, body: { status: { addresses } } });
}

export const nodeFaults: Fault[] = [
  {
    id: 'kubelet-certificates-unusable',
    title:
      'The API server verifies kubelets. Nobody approves their requests for serving certificates, and the one that a worker has lacks its IP address.',
    report: 'https://github.com/k3s-io/k3s/issues/6102',
    distributions: ['kind'],
    target: withVerifiedKubelets,
    apply: serveWithoutAddress,
    breaks: ['nodes/kubelets-have-serving-certificates', 'nodes/kubelet-certificates-are-valid'],
    names: [/csr-\w+ is Pending/, /kubernetes\.io\/kubelet-serving/, /doesn't contain any IP SANs/],
    causes: [/^serving-certificate: (never approved|wrong names)$/],
  },
  {
    id: 'no-cloud-controller',
    title:
      'Kubelets have --cloud-provider=external, and no cloud controller runs. One node was freed of its taint by hand, and has no providerID and no IP address.',
    report: 'https://github.com/rancher/rke2/issues/7822',
    distributions: ['kind'],
    target: withExternalProvider,
    apply: initializeByHand,
    breaks: [
      'nodes/uninitialized-taint-is-removed',
      'nodes/provider-ids-name-their-machines',
      'nodes/addresses-are-usable',
    ],
    exceptions: [
      {
        checks: ['node-auth/kubelet-refuses-anonymous-requests', 'node-auth/kubelet-authorizes-its-callers'],
        outcome: 'skipped',
        reason: /has no InternalIP/,
      },
    ],
    names: [/no pod or Lease of a cloud controller/, /has no providerID/, /neither an InternalIP nor an ExternalIP/],
    causes: [/^uninitialized: no cloud controller$/, /^provider-id: missing$/, /^node-address: none$/],
  },
  {
    id: 'no-mount-tools',
    title: 'The cluster has an NFS and an iSCSI volume, and its nodes have neither mount.nfs nor iscsiadm.',
    report: 'https://github.com/kubernetes/minikube/issues/8514',
    distributions: ['kind'],
    apply: addVolumesWithoutTools,
    control: { apply: addVolumesWithTools },
    breaks: ['nodes/mount-tools-are-installed'],
    names: [/PersistentVolume documents/, /nfs-common/, /open-iscsi/],
    causes: [/^node-tool: the kubelet lacks (mount\.nfs|iscsiadm)$/],
  },
];
