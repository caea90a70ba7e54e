import type { CloudLoop } from './cloud-source.ts';
import type { Finding } from './finding.ts';
import { NoVerdict } from './verdict.ts';

/** `shared`: every loop acts as the pod's account. `controller`: each has its own, in kube-system. */
export type Credentials = 'shared' | 'controller';

export const credentialsText = { shared: 'shared credentials', controller: 'per-controller credentials' };

/** One way to install a cloud controller. A user's own is installed where it asks to be, also for `kube-system`. */
export interface CloudSetup {
  credentials: Credentials;
  namespace: 'kube-system' | 'another';
}

/** A user's cloud controller does not ship with these credentials, so they give no verdict. */
export class NotShipped extends NoVerdict {
  /** What it would need in order to work with them. */
  readonly advice: string;

  constructor(reason: string, advice: string) {
    super('skipped', reason);
    this.advice = advice;
  }
}

/** A load balancer, as the cloud holds it. */
export interface Balancer {
  id: string;
  address: string;
  ports: number[];
}

/** A Service of type LoadBalancer. */
export interface BalancedService {
  /** Waits until it has an address. `annotatedId` is what the provider wrote on it. */
  provisioned(): Promise<{ addresses: string[]; annotatedId: string | undefined; balancer: Balancer }>;
  changePort(port: number): Promise<void>;
  /** Waits until the cloud's balancer has other ports than this one. */
  changedFrom(balancer: Balancer): Promise<Balancer>;
  /** Deletes it, and waits until both it and its balancer are gone. */
  delete(): Promise<void>;
  /** Waits until the event has been recorded this many times. */
  event(reason: string, times: number): Promise<void>;
}

/** A Node with no kubelet, and its machine in the cloud. */
export interface CloudNode {
  readonly name: string;
  /** Waits until it has lost the uninitialized taint and has an address. */
  initialized(): Promise<{ providerId: string | undefined; labels: Record<string, string>; addresses: string[] }>;
  /** Waits until the cloud routes its pods' range to it and its network is marked available. Returns the range. */
  routed(): Promise<string>;
  /** Deletes the Node, and waits until the cloud has no route to it. */
  leave(): Promise<void>;
  setMachine(state: 'stopped' | 'gone'): Promise<void>;
  tainted(key: string): Promise<void>;
  /** Waits until the Node is gone. */
  removed(): Promise<void>;
  event(reason: string): Promise<void>;
}

/** What /metrics answered, as HTTP statuses. */
export interface Scrape {
  authorized: number;
  anonymous: number;
  /** Whether the installation offers it to the cluster. */
  offered: boolean;
  /** The refused requests by which it tried to learn who was calling. */
  refusals: Finding[];
}

/** A running cloud controller. A wait fails as soon as a request that it takes has been refused. */
export interface CloudController {
  /** The provider's program in whose place ours runs. Undefined with seatrial's own chart. */
  readonly standsInFor: string | undefined;
  /** What was assumed or changed in order to run it. */
  readonly remarks: string[];
  /** Why each thing that does not run does not. */
  readonly off: Partial<Record<CloudLoop | 'election', string>>;
  /** Whether the provider writes on Services. */
  readonly annotates: boolean;
  /** Waits until it has taken its lease and renewed it. Returns the lease's name. */
  leading(): Promise<string>;
  /** Replaces its pod, and waits until the new one leads. Refusals and exits of the old pod no longer count. */
  restart(): Promise<void>;
  addService(port: number): Promise<BalancedService>;
  /** A `new` node is as a kubelet registers it, with the uninitialized taint. */
  addNode(state: 'new' | 'initialized'): Promise<CloudNode>;
  /** Undefined if it has no listener. */
  scrape(): Promise<Scrape | undefined>;
  /** Every refusal so far that harms something, and those that the provider's own requests would meet. */
  refusals(): Promise<Finding[]>;
  /** Skips the check if anything that it needs is allowed only by a grant that the cluster had before. */
  requireOwnGrants(): void;
}

export interface Cloud {
  /** Installs a cloud controller for as long as `use` takes. It sees only what is added through it. */
  install<T>(setup: CloudSetup, use: (controller: CloudController) => Promise<T>): Promise<T>;
}
