import type { Finding } from './finding.ts';

export interface Identity {
  user: string;
  groups: string[];
}

/** Something that a client should not be able to do. Any one of the verbs on any one of the resources does it. */
export interface Harm {
  /** Completes "Nodes may …". It is part of a finding's key. */
  does: string;
  /** One that ends in `:*` stands for every verb that a rule spells with that beginning, on any resource. */
  verbs: string[];
  /** As kubectl writes them: `volumeattachments.storage.k8s.io/status`. */
  on: string[];
  /** A rule is harmless when it is limited to objects of these names, or to named objects at all. */
  exceptNamed?: string[] | 'any';
  /** A binding in this namespace is harmless. */
  exceptIn?: string;
  /** A RoleBinding is harmless as far as it is to this group. */
  exceptSharedWith?: string;
}

export interface Decision {
  allowed: boolean;
  /** The authorizer's own words. RBAC names a binding; most others say nothing when they allow. */
  reason: string;
}

/** What the API server said to a request. */
export interface Answer {
  /** `get secrets seatrial/name`. */
  request: string;
  status: number;
  /** Why it was not served. Empty when it was. */
  message: string;
}

/** Who may do what, according to the cluster's authorizers. */
export interface Grants {
  /** Whether a made-up user, in no group at all, may read the secrets of kube-system. */
  ofAStranger(): Promise<Decision>;
  /** The identities that a bootstrap token can have, as far as any binding tells them apart. */
  bootstrappers(): Promise<Identity[]>;
  /** The users, groups and service accounts beside those that are bound to a role for asking for node certificates. */
  otherBootstrappers(): Promise<Identity[]>;
  /** The credentials that every node holds beside its kubelet's: the target's `nodeIdentities`, and those of k3s and RKE2. */
  nodeCredentials(): Promise<Identity[]>;
  /** Whether the authorizers let the identity list a resource in all namespaces. */
  mayList(identity: Identity, resource: string): Promise<Decision>;
  /** Lists a resource with no credentials. */
  listAnonymously(resource: 'secrets' | 'pods' | 'nodes'): Promise<Answer>;
  /** One finding for each binding and harm, each confirmed by the authorizers. `holders` names them: "nodes". */
  harmful(holders: string, identities: Identity[], harms: Harm[]): Promise<Finding[]>;
}
