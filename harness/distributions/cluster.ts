import type { AddOn } from '../sdk/add-ons.ts';
import type { Capabilities, Connection, Machines } from '../sdk/connection.ts';
import type { HealthProbe } from '../process/health-monitor.ts';
import type { Image } from '../containers/images/image.ts';

/** A cluster whose API answers. Disposing of one that seatrial started removes it. */
export interface Cluster extends Machines, AsyncDisposable {
  readonly connection: Connection;
  /** The images that the nodes were started from. */
  readonly images: Image[];
  /** Every setting that seatrial changed in the distribution, in words. */
  readonly settings: string[];
  /** What the target's manifests, charts and jobs have put into it. */
  readonly addOns?: AddOn[];
  /**
   * Set when the API answers but the nodes never became ready, to what was last seen. The nodes are still there:
   * the evidence decides whether the cluster or the host is at fault.
   */
  readonly notReady?: string;
  /** Set with it when the nodes lack a network whose workloads cannot start, to whose those are. */
  readonly brokenNetwork?: 'own' | 'system';
  /** What shows, beside its API, that it is alive and can be observed. */
  readonly healthProbes: HealthProbe[];
  /** Upgrades it in place, and returns the version that it then reports. Absent where there is nothing to upgrade to. */
  readonly upgrade?: (() => Promise<string>) | undefined;
  /** Puts images of the engine on the given nodes, or on all. */
  loadImages(images: Image[], nodes?: string[]): Promise<void>;
}

/** Nodes that can take images. */
export type ImageDestination = Pick<Connection, 'nodes'> &
  Pick<Cluster, 'loadImages'> & { capabilities: Pick<Capabilities, 'sharedDirectory'> };
