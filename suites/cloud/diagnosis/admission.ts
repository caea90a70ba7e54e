import type { Finding } from '../../../harness/sdk/index.ts';

/** What the API server said to a dry run of the controller's pod. */
export interface Admission {
  /** Undefined if it admitted the pod. */
  refusal: string | undefined;
  /** Whether the dry run met the level of Pod Security that the real namespace has, or will have. */
  isLevelKnown: boolean;
}

export const BY_POD_SECURITY = /violates PodSecurity .*/s;

/** The cause, if this refusal is one that the real pod would certainly meet. */
export function admissionFinding(title: string, namespace: string, admission: Admission): Finding | undefined {
  const { refusal = '', isLevelKnown } = admission;
  const [violation] = BY_POD_SECURITY.exec(refusal) ?? [];
  if (violation !== undefined && isLevelKnown) {
    return {
      key: 'pod refused: Pod Security',
      summary: `${title} gets no pod: Pod Security refuses it in the namespace ${namespace}.`,
      facts: { answer: violation },
      fix: 'Label the namespace with a pod-security.kubernetes.io/enforce level that the pod meets, or change the pod.',
    };
  }
  const [answer, priorityClass] = /no PriorityClass with name (\S+) was found/.exec(refusal) ?? [];
  if (answer === undefined) return undefined;
  return {
    key: `pod refused: no PriorityClass ${priorityClass}`,
    summary: `${title} gets no pod: its PriorityClass ${priorityClass} is neither shipped nor in the cluster.`,
    facts: { answer },
    fix: 'Ship the class, or use system-cluster-critical.',
  };
}
