import type { Answer, Identity } from './grants.ts';

/** A client certificate for a made-up node. It lasts ten minutes, and its key never leaves this process. */
export interface NodeCertificate {
  readonly node: string;
  /** Who the API server takes its holder for. Skips the check where the certificate does not reach the API server. */
  identity(): Promise<Identity>;
  /** Registers the node, as a dry run. The answer is a success, or the API server's own 403. */
  register(): Promise<Answer>;
  /** Asks for its successor, as a kubelet does, and waits until the cluster has issued that by itself. */
  renew(): Promise<NodeCertificate>;
}

/** TLS bootstrapping: how a machine with a token becomes a node, and stays one. */
export interface Bootstrap {
  /** The group that joining tokens are in. Undefined where nodes join another way. */
  group(): Promise<string | undefined>;
  /** Makes a token in that group, asks for a certificate with it, and waits until the cluster has issued that. */
  join(group: string): Promise<NodeCertificate>;
  /** Whether a binding has nodes' requests for their own next certificate approved. */
  approvesRenewals(): Promise<boolean>;
  /** A certificate that the administrator approves, so that renewal is judged apart from joining. */
  issue(): Promise<NodeCertificate>;
}
