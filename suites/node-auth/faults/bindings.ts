import type { Rule, Subject } from '../../../harness/sdk/index.ts';
import { CERTIFICATE_ROLES } from '../diagnosis/node-certificates.ts';

/** A ClusterRoleBinding that a fault or a control makes, or with a namespace a RoleBinding. */
export interface PlannedBinding {
  name: string;
  namespace?: string;
  subjects: Subject[];
  /** A ClusterRole that exists, or the rules of a new one, which gets the binding's name. */
  role: string | Rule[];
}

export const group = (name: string): Subject => ({ kind: 'Group', name });
export const NODES = group('system:nodes');
export const READ = 'get list watch';

/** Verbs and resources are separated by spaces. */
export function rule(verbs: string, resources: string, apiGroup = '', resourceNames?: string[]): Rule {
  return { verbs: verbs.split(' '), resources: resources.split(' '), apiGroups: [apiGroup], resourceNames };
}

/** The three stock bindings of TLS bootstrapping, for tokens in that group. */
export function tlsBootstrapping(tokens: Subject): PlannedBinding[] {
  return [
    { name: 'kubelet-bootstrap', subjects: [tokens], role: CERTIFICATE_ROLES.ask },
    { name: 'node-autoapprove-bootstrap', subjects: [tokens], role: CERTIFICATE_ROLES.nodeclient },
    { name: 'node-autoapprove-rotation', subjects: [NODES], role: CERTIFICATE_ROLES.selfnodeclient },
  ];
}
