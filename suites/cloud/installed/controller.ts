import type { CloudLoop, ObjectOf, WorkloadName } from '../../../harness/sdk/index.ts';
import type { Actor, Behaviour } from '../diagnosis/needs.ts';
import type { Credentials } from '../fixtures/setup.ts';

export type LeaseName = NonNullable<Behaviour['lease']>;

/** Stands for a root identity that the cluster does not reveal. Nothing is asked about it. */
export const UNKNOWN_ACTOR: Actor = { user: '', groups: [], name: '', namespace: '' };

/** A cloud controller that the cluster runs. */
export interface InstalledController {
  /** `DaemonSet kube-system/ccm` */
  title: string;
  /** Absent where it runs outside the cluster, or in the distribution's own process. */
  workload?: WorkloadName;
  lease: LeaseName | undefined;
  /** Absent where its flags cannot be read. */
  conduct?: Behaviour & {
    credentials: Credentials;
    /** Those of its loops that the provider is known to implement. */
    certainLoops: CloudLoop[];
    /** Whether its program is known. Another may have built in that it does not read the client authorities. */
    isKnown: boolean;
  };
  /** What cannot be judged, and why. */
  unknown?: string | undefined;
}

export function leaseText({ namespace, name }: LeaseName): string {
  return `${namespace}/${name}`;
}

export function nameOfLease({ metadata }: ObjectOf<'Lease'>): LeaseName {
  return { namespace: metadata?.namespace ?? '', name: metadata?.name ?? '' };
}
