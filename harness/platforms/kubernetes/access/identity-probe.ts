import type { KubernetesObject } from '@kubernetes/client-node';
import { notYet } from '../../../process/waiting.ts';
import type { Scope } from '../../../sdk/scope.ts';
import { skip } from '../../../sdk/verdict.ts';
import { CALLER_EXPRESSION, callerIn } from './callers.ts';
import { messageOf, statusOf } from '../api.ts';
import type { KubernetesCluster } from '../cluster.ts';

const apiVersion = 'admissionregistration.k8s.io/v1';

/** Creations of ours that are to be refused, in words that name whoever asked. */
export interface IdentityProbe {
  apiGroup: string;
  resource: string;
  /** A CEL condition that holds for our own objects and for no others. */
  when: string;
  /** Makes such a request, and throws the refusal. */
  spring: () => Promise<unknown>;
}

function ruleOf({ apiGroup, resource }: IdentityProbe): object {
  return { apiGroups: [apiGroup], apiVersions: ['*'], operations: ['CREATE'], resources: [resource] };
}

function policy(name: string, probe: IdentityProbe): KubernetesObject[] {
  const spec = {
    // Should an expression break, other people's requests go through.
    failurePolicy: 'Ignore',
    matchConstraints: { resourceRules: [ruleOf(probe)] },
    validations: [{ expression: `!(${probe.when})`, messageExpression: CALLER_EXPRESSION }],
  };
  const binding = { policyName: name, validationActions: ['Deny'] };
  return [
    { kind: 'ValidatingAdmissionPolicy', spec },
    { kind: 'ValidatingAdmissionPolicyBinding', spec: binding },
  ].map((object) => ({ apiVersion, metadata: { name }, ...object }));
}

/** No server is ever called: the condition is false for other requests, and for ours it fails, quoting the missing key. */
function webhook(
  name: string,
  probe: IdentityProbe,
): KubernetesObject & { webhooks: { matchConditions?: object[] }[] } {
  const hook = {
    name: 'probe.seatrial.test',
    clientConfig: { url: 'https://127.0.0.1:1' },
    rules: [ruleOf(probe)],
    matchConditions: [{ name: 'who', expression: `(${probe.when}) && {'': false}[${CALLER_EXPRESSION}]` }],
    failurePolicy: 'Fail',
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  };
  return { apiVersion, kind: 'ValidatingWebhookConfiguration', metadata: { name }, webhooks: [hook] };
}

async function means({ api }: KubernetesCluster, name: string, probe: IdentityProbe): Promise<KubernetesObject[]> {
  if (await api.objects.serves(apiVersion, 'ValidatingAdmissionPolicy')) return policy(name, probe);
  if (await api.objects.serves(apiVersion, 'ValidatingWebhookConfiguration')) {
    // A release that lacks conditions drops them, and the webhook would then refuse everybody.
    const tried = await api.objects.create(webhook(name, probe), undefined, 'All');
    if (tried.webhooks[0]?.matchConditions?.length === 1) return [webhook(name, probe)];
  }
  return skip(
    'Who makes a request shows only in the audit log or, from Kubernetes 1.28, to an admission rule. Give the hook `auditLog`.',
  );
}

/** The way to learn a component's identity without an audit log: it reports the refusal in an event. */
export async function addIdentityProbe(cluster: KubernetesCluster, scope: Scope, probe: IdentityProbe): Promise<void> {
  const { api } = cluster;
  for (const object of await means(cluster, scope.nextName(), probe)) {
    scope.defer(() => api.remove(object));
    await api.apply(object).catch((cause: unknown) => {
      if (statusOf(cause) === 403) skip(`Without an audit log it takes an admission rule: ${messageOf(cause)}`);
      throw cause;
    });
  }
  await scope.waitFor(
    'an admission rule of ours to take effect',
    async () => {
      const answer = await probe.spring().then(() => 'the request was served', messageOf);
      return callerIn(answer) !== undefined || notYet(answer);
    },
    { limit: 'apiServerCache', intervalMs: 250 },
  );
}

/**
 * Each of several API servers learns of a rule by itself, so the component may reach one that still serves its request.
 * `provoke` then returns undefined, and is called again to make a new object.
 */
export function untilProbeRefuses<T>(
  scope: Scope,
  component: string,
  provoke: () => Promise<T | undefined>,
): Promise<T> {
  return scope.waitFor(
    `an admission rule of ours to take effect on the API server that ${component} uses`,
    async () => (await provoke()) ?? notYet('its request was served'),
    { limit: 'apiServerCache' },
  );
}
