import type { Answer, Decision } from './grants.ts';
import type { Kubelet } from './kubelets.ts';
import type { Feature } from './nodes.ts';

/** What a kubelet can be made to try. "Foreign" objects belong to another node or its pod. Writes are dry runs. */
export type NodeAction =
  | 'read its Node'
  | 'list its pods'
  | 'read a secret of its pod'
  | 'list a secret of its pod by name'
  | 'read a ConfigMap of its pod'
  | 'read a claim of its pod'
  | 'read a volume of its pod'
  | 'read an attachment to itself'
  | 'get a token for its pod'
  | 'label its Node'
  | 'report its status'
  | 'renew its lease'
  | 'update its CSINode'
  | 'report on its pod'
  | 'report on a claim of its pod'
  | 'create a mirror pod'
  | 'delete its pod'
  | 'evict its pod'
  | 'create an attachment'
  | 'mark an attachment as attached'
  | 'delete a foreign attachment'
  | 'read a foreign secret'
  | 'list the secrets of a namespace'
  | 'list all secrets'
  | 'read a foreign ConfigMap'
  | 'list all ConfigMaps'
  | 'change a secret of its pod'
  | 'change a ConfigMap of its pod'
  | 'read a foreign claim'
  | 'read a foreign volume'
  | 'read a foreign attachment'
  | 'list all volumes'
  | 'report on a foreign claim'
  | 'read another Node'
  | 'list all Nodes'
  | 'read a foreign pod'
  | 'list all pods'
  | 'delete its Node'
  | 'register another Node'
  | 'label another Node'
  | 'report the status of another Node'
  | 'change its taints'
  | 'change its owner'
  | 'give itself a node-restriction label'
  | 'give itself a role label'
  | 'register with a node-restriction label'
  | 'register with a role label'
  | 'create an ordinary pod'
  | 'create a mirror pod on another node'
  | 'create a mirror pod with no owner'
  | 'create a mirror pod that uses a ConfigMap'
  | 'report on a foreign pod'
  | 'delete a foreign pod'
  | 'evict a foreign pod'
  | 'relabel its pod'
  | 'get a token bound to no pod'
  | 'get a token for a foreign pod'
  | 'get a token of an account that it does not run'
  | 'get a token for an audience that its pod lacks'
  | 'create a foreign lease'
  | 'renew a foreign lease'
  | 'create a foreign CSINode'
  | 'update a foreign CSINode'
  | 'ask for the certificate of another node';

export interface Attempt extends Answer {
  kubelet: Kubelet;
  action: NodeAction;
  /** A quota, a webhook or an admission policy refused it. Those come after the authorizers and NodeRestriction. */
  refusedByPolicy?: boolean;
  /** What the authorizers say of the request, apart from admission. */
  authorization(): Promise<Decision>;
}

/** A protection that older releases lack. */
export type Protection = Feature;

/** Every node has a pod that never starts, with a secret, a ConfigMap, a claim, a volume and an attachment. */
export interface NodeStage {
  /** Tries the action as the user and groups of each kubelet. */
  attempt(action: NodeAction): Promise<Attempt[]>;
  /** Why this API server lacks the protection. Undefined when it should have it. */
  lacks(protection: Protection): Promise<string | undefined>;
}

export interface NodeAccess {
  /**
   * Returns when the Node authorizer knows of the objects: until then, a refusal would prove nothing. Skips the check
   * unless the API server takes an impersonated request for that kubelet's.
   */
  arrange(kubelets: Kubelet[]): Promise<NodeStage>;
}
