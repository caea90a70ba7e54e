/** The security contexts that the strictest Pod Security level asks for. */
export const RESTRICTED = {
  pod: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
  container: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
};

/** A namespace's labels for a level. OpenShift would otherwise set it again, by the SCCs of the namespace's accounts. */
export function levelLabels(level: 'baseline' | 'privileged'): Record<string, string> {
  return { 'pod-security.kubernetes.io/enforce': level, 'security.openshift.io/scc.podSecurityLabelSync': 'false' };
}
