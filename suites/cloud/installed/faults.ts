import { accountIdentity, GOGC, imageOf, notYet, permissionTo, RESTRICTED } from '../../../harness/sdk/index.ts';
import type { Change, Fault, Fixtures, Rule } from '../../../harness/sdk/index.ts';
import { rule } from '../../node-auth/faults/bindings.ts';
import { RBAC } from '../../node-auth/fixtures/grants.ts';
import { Observer } from '../fixtures/observer.ts';
import { INSTALLATION_LABEL } from '../fixtures/view.ts';
import { LEASE_REPORT, OCCM_REPORT } from '../scenarios.check.ts';

const name = 'cloud-controller-manager';
const namespace = 'acme-cloud';

const RULES = {
  leases: rule('get create update', 'leases', 'coordination.k8s.io'),
  annotations: rule('patch', 'services'),
  services: rule('list watch', 'services'),
  serviceStatus: rule('patch', 'services/status'),
  nodes: rule('get list watch update patch delete', 'nodes'),
  nodeStatus: rule('patch', 'nodes/status'),
  events: rule('create patch', 'events'),
};

/** Runs our program as a distribution runs its provider's: a Deployment, under the library's usual names. */
async function install({ kube, nodes, deployment, waitFor }: Fixtures, rules: Rule[]): Promise<void> {
  const metadata = { name, namespace };
  const home = await kube.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  const observer = new Observer(kube, namespace);
  const roleRef = { apiGroup: RBAC, kind: 'ClusterRole', name };
  const subjects = [{ kind: 'ServiceAccount', ...metadata }];
  await kube.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
  await kube.apply({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name }, rules });
  await kube.apply({ apiVersion: `${RBAC}/v1`, kind: 'ClusterRoleBinding', metadata: { name }, roleRef, subjects });
  for (const manifest of observer.manifests()) await kube.apply(manifest);
  await waitFor("the authorizer to notice the cloud controller's roles", async () => {
    const { allowed } = await kube.accessReview(accountIdentity(namespace, name), permissionTo('list', 'services'));
    return (allowed && (await observer.access()).status) || notYet('the old answers');
  });

  const parameters = {
    // It leaves alone the real nodes, which its cloud does not have, and the objects of the stand-ins.
    selector: `app.kubernetes.io/managed-by=seatrial,!${INSTALLATION_LABEL}`,
    status: `${namespace}/${namespace}`,
    owner: { apiVersion: 'v1', kind: 'Namespace', name: namespace, uid: home.metadata?.uid },
    provider: { client: name, annotates: true },
  };
  const container = {
    name,
    image: imageOf(deployment, 'cloud-controller'),
    imagePullPolicy: 'IfNotPresent',
    args: ['--cloud-provider=seatrial', '--configure-cloud-routes=false', '--secure-port=0'],
    env: Object.entries({
      GOGC,
      SEATRIAL_PARAMETERS: JSON.stringify(parameters),
      SEATRIAL_TOKEN: await observer.token(),
    }).map(([key, value]) => ({ name: key, value })),
    securityContext: RESTRICTED.container,
  };
  const spec = {
    serviceAccountName: name,
    nodeName: nodes.first,
    securityContext: { ...RESTRICTED.pod, runAsUser: 1001 },
    containers: [container],
  };
  const labels = { app: name };
  const workload = { apiVersion: 'apps/v1', kind: 'Deployment' } as const;
  await kube.apply({
    ...workload,
    metadata,
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  });
  await waitFor("the cloud controller's pod", async () => {
    const { status } = (await kube.get({ ...workload, ...metadata })) ?? {};
    return status?.readyReplicas === 1 || notYet('none that is ready');
  });
}

function installedWithout(lacking?: keyof typeof RULES): Change {
  const rules = Object.entries(RULES).flatMap(([key, one]) => (key === lacking ? [] : one));
  return {
    target: (target) => ({ ...target, installedCloudController: { loadBalancer: true } }),
    deployment: (deployment) => ({ ...deployment, installsCloudController: true }),
    apply: (fixtures) => install(fixtures, rules),
  };
}

const ACCOUNT = `system:serviceaccount:${namespace}:${name}`;

export const installedFaults: Fault[] = [
  {
    id: 'installed-cloud-cannot-annotate',
    title: 'The cluster runs a cloud controller whose role lacks `patch services`, which only its provider needs.',
    report: OCCM_REPORT,
    distributions: ['kind'],
    ...installedWithout('annotations'),
    control: installedWithout(),
    breaks: ['cloud/installed-controller-{is-allowed-its-requests,serves-a-load-balancer}'],
    names: [
      /Deployment acme-cloud\/cloud-controller-manager/,
      /patch services \(access review/,
      /patch services \(403/,
    ],
    causes: [new RegExp(`^refused: ${ACCOUNT} patch services$`)],
  },
  {
    id: 'installed-cloud-never-leads',
    title: 'The cluster runs a cloud controller whose role lacks leases: its pod is ready and does nothing.',
    report: LEASE_REPORT,
    distributions: ['kind'],
    ...installedWithout('leases'),
    control: installedWithout(),
    breaks: ['cloud/installed-*'],
    names: [/never leads/, /never got an address/, /get leases\.coordination\.k8s\.io \(access review/],
    causes: [new RegExp(`^refused: ${ACCOUNT} (get|create|update) leases.coordination.k8s.io$`)],
  },
];
