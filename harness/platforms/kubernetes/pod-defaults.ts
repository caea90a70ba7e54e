import type { V1ObjectMeta, V1PodSpec, V1ResourceRequirements } from '@kubernetes/client-node';
import type { PodDefaults } from '../../sdk/deployment.ts';

/** Marks every object that seatrial made, its namespaces among them. A policy can exempt them all by it. */
export const OURS = { 'app.kubernetes.io/managed-by': 'seatrial' };
/** Marks the objects of one run. */
export const RUN_LABEL = 'seatrial.test/run';
/** `OURS` as a selector. */
const OUR_OBJECTS = 'app.kubernetes.io/managed-by=seatrial';

export const RESOURCES = {
  probe: { requests: { cpu: '5m', memory: '16Mi' }, limits: { cpu: '500m', memory: '128Mi' } },
  /** For a driver, a sidecar or a cloud controller. */
  server: { requests: { cpu: '20m', memory: '32Mi' }, limits: { cpu: '1', memory: '512Mi' } },
} satisfies Record<string, V1ResourceRequirements>;

interface Template {
  metadata?: V1ObjectMeta;
  spec?: V1PodSpec;
}

/** A pod of ours with the standard labels, requests and limits, and what the target's `podDefaults` add or replace. */
export function withPodDefaults<T extends Template>(pod: T, defaults: PodDefaults = {}): T {
  const { metadata, spec } = pod;
  const labels = {
    'app.kubernetes.io/name': 'seatrial',
    'app.kubernetes.io/component': spec?.containers[0]?.name ?? '',
    'app.kubernetes.io/part-of': 'seatrial',
    ...defaults.labels,
    ...OURS,
    ...metadata?.labels,
  };
  const containers = spec?.containers.map((container) => ({
    ...container,
    resources: defaults.resources ?? container.resources ?? RESOURCES.probe,
  }));
  const annotations = { ...defaults.annotations, ...metadata?.annotations };
  return { ...pod, metadata: { ...metadata, labels, annotations }, spec: { ...spec, containers } };
}

export function isPod(object: { kind?: string }): object is Template & { kind: 'Pod' } {
  return object.kind === 'Pod';
}

/** What an admission policy, a webhook, a quota, a LimitRange, Pod Security or an SCC says when it refuses. */
const POLICY =
  /denied (the )?request|(exceeded|failed) quota|usage per (Container|Pod)|request ratio|violates PodSecurity|security context constraint/;

export function isPolicyRefusal(message: string): boolean {
  return POLICY.test(message);
}

/** Completes a policy's refusal of an object of ours. */
export function policyAdvice(message: string): string {
  if (!isPolicyRefusal(message)) return '';
  return ` Exempt what has the label ${OUR_OBJECTS} from this policy, or meet it with \`podDefaults\`.`;
}

/** Whether a quota refuses only until other objects have gone, or until its controller has counted them. */
export function waitsForQuota(message: string): boolean {
  const used = /exceeded quota: .*, used: (.*), limited: /.exec(message)?.[1];
  return used === undefined ? message.includes('status unknown for quota') : /=(?!0(,|$))/.test(used);
}
