import type { Identity } from './grants.ts';

/** A real kubelet, and who the API server took it for. */
export interface Kubelet extends Identity {
  node: string;
  /** Only its user was seen. It may be in more groups than `groups`. */
  groupsUnknown?: boolean;
}

export interface KubeletAnswer {
  node: string;
  /** `unauthenticated` is a 401, `forbidden` a 403, and `unreachable` no answer from the kubelet at all. */
  outcome: 'served' | 'unauthenticated' | 'forbidden' | 'unreachable';
  message: string;
}

export interface KubeletSettings {
  authorizationMode: string;
  /** 0 when it is closed. */
  readOnlyPort: number;
}

export interface Kubelets {
  readonly nodes: string[];
  /**
   * Waits, briefly, until each of `nodes` is registered and Ready. Returns a sentence for every other Node that is not
   * Ready, and whose kubelet was not seen to be refused.
   */
  ready(): Promise<string[]>;
  /** Observed in the kubelets' own requests. */
  identities(): Promise<Kubelet[]>;
  /** Waits until the API server serves a new heartbeat of each of these, and returns who sent it. */
  nextHeartbeats(known: Kubelet[]): Promise<Kubelet[]>;
  /** What the kubelet says of itself. Undefined when the API server cannot ask it. */
  settings(node: string): Promise<KubeletSettings | undefined>;
  /** Has the API server ask for a pod that does not exist. It counts as served when the kubelet says so. */
  askThroughApiServer(node: string, feature: 'logs' | 'exec'): Promise<KubeletAnswer>;
  /** Asks for the node's pods from inside the node, past the API server. */
  askDirectly(node: string, caller: 'anonymous' | 'account with no role'): Promise<KubeletAnswer>;
  /** The same on a port that has neither TLS nor authentication. */
  askReadOnlyPort(node: string, port: number): Promise<KubeletAnswer>;
}
