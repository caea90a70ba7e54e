import { z } from 'zod';

export const findingSchema = z.object({
  /**
   * What went wrong, in a form that is the same in every run and version: no generated name, count or time.
   * Baselines and known bugs match on it, and the summary names each key once.
   */
  key: z.string(),
  /** One sentence for a maintainer. */
  summary: z.string(),
  /** Labelled facts, printed in order: who, expected, seen, request. */
  facts: z.record(z.string(), z.string()).optional(),
  /** The least change that mends it. Never an unsafe workaround. */
  fix: z.string().optional(),
});

/** One cause of a failure. */
export type Finding = z.infer<typeof findingSchema>;
