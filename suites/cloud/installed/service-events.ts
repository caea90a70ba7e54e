import { refusalIn, type ObjectOf, type RefusedRequest } from '../../../harness/sdk/index.ts';

/** What the events of a Service say about the syncs of the library's service loop. */
export interface Syncs {
  begun: number;
  succeeded: number;
  /** Every sync that has begun has ended. */
  isIdle: boolean;
  /** The last warning of any controller. */
  warning: string | undefined;
  /** The requests that warnings quote as refused. */
  refused: (RefusedRequest & { message: string })[];
}

export function syncsIn(events: ObjectOf<'Event'>[]): Syncs {
  const count = (reason: string): number =>
    events.filter((event) => event.reason === reason).reduce((sum, event) => sum + (event.count ?? 1), 0);
  const [begun, succeeded] = [count('EnsuringLoadBalancer'), count('EnsuredLoadBalancer')];
  const warnings = events
    .filter(({ type }) => type === 'Warning')
    .toSorted((one, other) => (one.lastTimestamp ?? '').localeCompare(other.lastTimestamp ?? ''))
    .map(({ reason, message }) => `${reason}: ${message}`);
  return {
    begun,
    succeeded,
    isIdle: succeeded + count('SyncLoadBalancerFailed') >= begun,
    warning: warnings.at(-1),
    refused: warnings.flatMap((warning) => refusalIn(warning) ?? []),
  };
}
