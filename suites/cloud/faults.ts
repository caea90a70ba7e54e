import type { Fault } from '../../harness/sdk/index.ts';
import { UNINITIALIZED } from './diagnosis/scheduling.ts';
import { NOT_READY_REPORT, POD_SECURITY_REPORT } from './pod.check.ts';
import { LEASE_REPORT, OCCM_REPORT } from './scenarios.check.ts';

/** A mistake in our chart, made through its values. In Helm, null removes a value. */
function chartWith(values: Record<string, unknown>): Pick<Fault, 'deployment' | 'selfTest' | 'distributions'> {
  return {
    selfTest: true,
    distributions: ['kind', 'k3s'],
    deployment: (deployment) => ({
      ...deployment,
      cloudController: undefined,
      cloudChart: { ...deployment.cloudChart, values },
    }),
  };
}

/** The two checks of a mode that any refusal breaks. */
const ANY_REFUSAL = {
  shared: 'cloud/{no-request-is-refused,works-outside-kube-system}-with-shared-credentials',
  controller: 'cloud/{no-request-is-refused,works-outside-kube-system}-with-controller-credentials',
};

const PROVIDER_REFUSED = /^refused: system:serviceaccount:kube-system:cloud-controller-manager patch services$/;

function podRefused(requests: string): RegExp {
  return new RegExp(`^refused: system:serviceaccount:[^:]+:seatrial-cloud-\\* (${requests})$`);
}

export const cloudFaults: Fault[] = [
  {
    id: 'cloud-account-unbound',
    title: "With per-controller credentials, the provider's own account has no role.",
    report: OCCM_REPORT,
    ...chartWith({ providerAccount: null }),
    breaks: ['cloud/load-balancer*-with-controller-credentials', ANY_REFUSAL.controller],
    names: [/kube-system:cloud-controller-manager/, /patch services \(403/],
    causes: [PROVIDER_REFUSED],
  },
  {
    id: 'cloud-no-service-status',
    title: 'With shared credentials, the role lacks services/status.',
    report: OCCM_REPORT,
    ...chartWith({ rules: { loops: { serviceStatus: null } } }),
    breaks: ['cloud/load-balancer*-with-shared-credentials', ANY_REFUSAL.shared],
    names: [/system:serviceaccount:kube-system:seatrial-cloud-/, /patch services\/status \(403/],
    causes: [podRefused('patch services/status')],
  },
  {
    id: 'cloud-other-namespace',
    title: "The binding of the provider's account follows the release's namespace, and the account does not.",
    report: OCCM_REPORT,
    ...chartWith({ providerAccount: { namespace: null } }),
    breaks: ['cloud/works-outside-kube-system-with-controller-credentials'],
    names: [/in the namespace seatrial-cloud-\w+, but the account is in kube-system/],
    causes: [PROVIDER_REFUSED],
  },
  {
    id: 'cloud-no-leases',
    title: 'The role lacks leases: the pod runs and never leads.',
    report: LEASE_REPORT,
    ...chartWith({ rules: { kubeSystem: { createLease: null, holdLease: null } } }),
    breaks: ['cloud/!(metrics-*|pod-*|installed-*)'],
    names: [/system:serviceaccount:kube-system:seatrial-cloud-/, /get leases\.coordination\.k8s\.io \(403/],
    causes: [podRefused('(get|create|update) leases.coordination.k8s.io')],
  },
  {
    id: 'cloud-taint-stays',
    title: 'With shared credentials, the role cannot update nodes, so they keep the uninitialized taint.',
    report: 'https://github.com/k3s-io/cluster-api-k3s/issues/89',
    ...chartWith({ rules: { loops: { initializeNodes: null } } }),
    breaks: ['cloud/node-is-initialized-with-shared-credentials', ANY_REFUSAL.shared],
    names: [/node\.cloudprovider\.kubernetes\.io\/uninitialized/, /update nodes \(403/],
    causes: [podRefused('update nodes')],
  },
  {
    id: 'cloud-only-balancers-tested',
    title: 'The roles hold only what a load balancer needs: it works, the pod is healthy, and nothing else is done.',
    ...chartWith({
      rules: {
        pod: { events: null, tokenReviews: null },
        loops: { taintNodes: null, deleteNodes: null, nodeStatus: null },
        accounts: { tokens: { resourceNames: ['service-controller', 'cloud-controller-manager'] } },
      },
    }),
    breaks: ['cloud/!(load-balancer-*|leader-*|pod-*|installed-*)'],
    names: [
      /create events \(403/,
      /create tokenreviews\.authentication\.k8s\.io \(403/,
      /get nodes \(403/,
      /delete nodes \(403/,
      /patch nodes\/status \(403/,
      /resourceNames:\s+- node-controller\s+- route-controller/,
    ],
    causes: [
      podRefused('(create|patch) events|(get|patch|delete) nodes|patch nodes/status'),
      podRefused('create (tokenreviews.authentication.k8s.io|serviceaccounts/token)'),
    ],
  },
  {
    id: 'cloud-pod-waits-for-the-network',
    title: "The controller's pod does not tolerate a node that is not ready, whose network waits for the controller.",
    report: NOT_READY_REPORT,
    ...chartWith({
      hostNetwork: true,
      tolerations: [UNINITIALIZED, 'node-role.kubernetes.io/control-plane'].map((key) => ({ key, operator: 'Exists' })),
    }),
    breaks: ['cloud/pod-is-scheduled-on-a-new-cluster'],
    names: [/does not tolerate node\.kubernetes\.io\/not-ready:NoSchedule/],
    causes: [/^untolerated: node\.kubernetes\.io\/not-ready$/],
  },
  {
    id: 'cloud-pod-breaks-pod-security',
    title: "The controller's pod uses the host's network, in a namespace that enforces restricted Pod Security.",
    report: POD_SECURITY_REPORT,
    ...chartWith({ hostNetwork: true, podSecurity: 'restricted' }),
    breaks: ['cloud/pod-is-admitted'],
    names: [/violates PodSecurity "restricted:latest"/, /hostNetwork=true/],
    causes: [/^pod refused: Pod Security$/],
  },
];
