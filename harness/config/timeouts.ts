import { z } from 'zod';
import { TIMEOUTS, type Timeouts } from '../process/timeouts.ts';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const PART = /(\d+(?:\.\d+)?)(ms|s|m|h)/g;

const duration = z
  .string()
  .regex(
    new RegExp(`^(?=.*[1-9])(${PART.source})+$`),
    'Write a time above zero with its unit, such as 90s, 10m or 1h30m.',
  )
  .transform((written) =>
    [...written.matchAll(PART)].reduce((sum, [, count, unit = '']) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0),
  );

const NO_SCALE = 'Write a number from 0.1 to 100, such as 2 or 1.5.';

// The loader reads a number as text. An editor sees a number.
const writtenScale = z.string().regex(/^[\d.]+$/, NO_SCALE);
const scale = z
  .union([z.number(), writtenScale.transform(Number)])
  .refine((factor) => factor >= 0.1 && factor <= 100, NO_SCALE);

const limits = Object.fromEntries(
  Object.entries(TIMEOUTS).map(([name, [seconds, what]]) => [name, duration.describe(`${what} Default: ${seconds}s.`)]),
);

export const timeoutsSchema: z.ZodType<Timeouts> = z
  .strictObject({ scale: scale.describe('Multiplies every time limit, also those that are set here.'), ...limits })
  .partial()
  .describe('Time limits, by name.');
