import { z } from 'zod';

/** Runs of seatrial's first release renew nothing, and none lasts this long. */
const LONGEST_RUN_MS = 3 * 3600_000;

/** The job that has a run's name. */
export const leaseJobSchema = z.object({
  Meta: z
    .object({
      'lease-ms': z.coerce.number().optional().catch(undefined),
      /** Where its drivers keep their state. */
      directory: z.string().optional(),
      /** Set where it may have made tokens, policies and namespaces. */
      acl: z.string().optional(),
    })
    .nullish(),
  /** Set by a run that has begun to remove this one's objects. */
  Stop: z.boolean().nullish(),
  /** When it was last renewed, in nanoseconds by the clock of Nomad's leader. */
  SubmitTime: z.number(),
});
export type LeaseJob = z.infer<typeof leaseJobSchema>;

/** The run that a job or a volume belongs to, by its name. */
export function runOf(name: string): string | undefined {
  return /^seatrial-st[0-9a-f]{8}(?=$|-plugin-|-st[0-9a-f]{8}-\d)/.exec(name)?.[0];
}

/** How much longer a lease lasts unless it is renewed. `now` is a `SubmitTime` too, so only Nomad's clock counts. */
export function remainingMs({ Meta, SubmitTime }: LeaseJob, now: number): number {
  return (Meta?.['lease-ms'] ?? LONGEST_RUN_MS) - (now - SubmitTime) / 1e6;
}
