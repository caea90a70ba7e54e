import { notYet, permissionTo, type Control, type Fixtures, type Manifest } from '../../harness/sdk/index.ts';

const apiVersion = 'admissionregistration.k8s.io/v1';

/** By name, a CEL condition for each pod. They are of the kinds that every policy library has. */
function rules(label: string): Record<string, string> {
  const has = (key: string): string => `has(object.metadata.labels) && '${key}' in object.metadata.labels`;
  const each = (condition: string): string => `object.spec.containers.all(c, ${condition})`;
  const sets = (what: string): string =>
    `has(c.resources.${what}) && 'cpu' in c.resources.${what} && 'memory' in c.resources.${what}`;
  return {
    'require-labels': `${has(label)} && ${has('app.kubernetes.io/name')}`,
    'require-image-tags': each(`c.image.matches('[:@][^/]+$') && !c.image.endsWith(':latest')`),
    'require-resources': each(`${sets('requests')} && ${sets('limits')}`),
  };
}

function policy(name: string, expression: string): Manifest[] {
  const spec = {
    failurePolicy: 'Fail',
    matchConstraints: {
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
    },
    matchConditions: [
      {
        name: 'not-the-distributions-own',
        expression: "request.namespace.startsWith('seatrial') || request.name.startsWith('seatrial')",
      },
    ],
    validations: [{ expression, message: `The pod breaks the rule ${name}.` }],
  };
  return [
    { kind: 'ValidatingAdmissionPolicy', spec },
    { kind: 'ValidatingAdmissionPolicyBinding', spec: { policyName: name, validationActions: ['Deny'] } },
  ].map((object) => ({ apiVersion, metadata: { name }, ...object }));
}

/** Returns when each policy has been seen to refuse a pod. Needs Kubernetes 1.30. */
async function enforcePodPolicies({ kube, waitFor }: Fixtures, label: string, pods: number): Promise<void> {
  const { namespace } = kube;
  const metadata = { namespace, name: 'policies' };
  const kind = { apiVersion: 'v1', kind: 'Namespace' };
  // The target's manifests may have made it.
  if (!(await kube.get({ ...kind, name: namespace }))) await kube.apply({ ...kind, metadata: { name: namespace } });
  await kube.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });

  const amounts = { cpu: '1m', memory: '16Mi' };
  const labels = { [label]: 'any', 'app.kubernetes.io/name': 'any' };
  const container = { name: 'any', image: 'seatrial.invalid/any:1', resources: { requests: amounts, limits: amounts } };
  const breaking: Record<
    string,
    { labels: Record<string, string>; container: typeof container | Omit<typeof container, 'resources'> }
  > = {
    'require-labels': { labels: {}, container },
    'require-image-tags': { labels, container: { ...container, image: 'seatrial.invalid/any' } },
    'require-resources': { labels, container: { name: container.name, image: container.image } },
  };
  for (const [name, expression] of Object.entries(rules(label))) {
    for (const object of policy(name, expression)) await kube.apply(object);
  }
  for (const [name, pod] of Object.entries(breaking)) {
    const spec = { serviceAccountName: metadata.name, containers: [pod.container] };
    const body = { metadata: { ...metadata, labels: pod.labels }, spec };
    await waitFor(`the policy ${name} to take effect`, async () => {
      const request = { ...permissionTo('create', 'pods'), namespace, query: { dryRun: 'All' }, body };
      const answer = (await kube.call(request)).message || 'it was admitted';
      return answer.includes(`breaks the rule ${name}`) || notYet(answer);
    });
  }
  const hard = { pods: String(pods), 'limits.cpu': String(pods), 'limits.memory': `${pods}Gi` };
  await kube.apply({ apiVersion: 'v1', kind: 'ResourceQuota', metadata, spec: { hard } });
}

export const policyControls: Control[] = [
  {
    id: 'pod-policies',
    title:
      'Admission policies require labels, tagged images, requests and limits of every pod, and a quota allows 20 pods at once.',
    distributions: ['kind', 'k3s'],
    target: (target) => ({ ...target, podDefaults: { labels: { team: 'release' } } }),
    apply: (fixtures) => enforcePodPolicies(fixtures, 'team', 20),
  },
];
