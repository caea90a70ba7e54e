import semver from 'semver';
import { z } from 'zod';
import { allNeeds, type Check } from '../sdk/check.ts';
import { findingSchema } from '../sdk/finding.ts';
import type { Fixtures } from '../sdk/fixtures.ts';
import { Failure } from '../sdk/verdict.ts';
import { keyName, Origin } from '../config/origin.ts';
import { didYouMean } from '../config/spelling.ts';
import { validated } from '../config/validation.ts';

const locationSchema = z.object({ file: z.string(), line: z.number(), column: z.number() });

// Nothing has checked the types of a user's file. A table's rows bring keys of their own, so those are let be.
const checkSchema = z.object({
  id: z.string(),
  title: z.string(),
  why: z.string(),
  fix: z.string().default('The check names none.'),
  reference: z.string().optional(),
  needs: z
    .array(z.enum(allNeeds))
    .refine(
      (needs) => !(needs.includes('kubernetes') && needs.includes('nomad')),
      'No cluster is both. To run on either, leave out kubernetes and nomad.',
    ),
  dependsOn: z.array(z.string()).optional(),
  volumes: z.union([z.int().nonnegative(), z.literal('one for each node')]).optional(),
  disruptive: z.boolean().optional(),
  disruption: z.string().optional(),
  afterAll: z.boolean().optional(),
  knownBugs: z
    .array(
      z.object({
        platform: z.enum(['kubernetes', 'nomad']),
        versions: z
          .string()
          .refine((range) => semver.validRange(range) !== null, 'Write a semver range, such as <1.32.'),
        in: z.literal('kubelet').optional(),
        finding: z.string(),
        reference: z.string(),
      }),
    )
    .optional(),
  location: locationSchema,
  run: z.custom<(fixtures: Fixtures) => unknown>(
    (run) => typeof run === 'function',
    'The second argument of check() must be a function.',
  ),
});

function placeOf({ location }: Pick<Check, 'location'>): string {
  return `${location.file}:${location.line}`;
}

function originOf(check: Pick<Check, 'id' | 'location'>): Origin {
  return new Origin('.', (keys) => [placeOf(check), check.id, keyName(keys)].filter((part) => part !== '').join(': '));
}

/** A finding that cannot be stored would take the results of its whole area with it. */
function rethrowSound(thrown: unknown): never {
  if (thrown instanceof Failure && !z.array(findingSchema).safeParse(thrown.findings).success) {
    throw new Error('The check called fail() with something other than { key, summary, facts?, fix? }, all as text.');
  }
  throw thrown;
}

/** Holds what `file` exports to what the types promise. */
export function ownCheck(value: object, file: string): Check {
  const declared = checkSchema.pick({ id: true, location: true }).safeParse(value);
  if (!declared.success) throw Origin.of(file).mistake('Declare each check with check() or table() from "seatrial".');
  const { run, ...info } = validated(checkSchema, value, originOf(declared.data));
  return {
    ...info,
    async run(fixtures) {
      const observed = await Promise.resolve(fixtures).then(run).catch(rethrowSound);
      if (typeof observed === 'string' || observed === undefined) return observed ?? info.title;
      // `return false` must not read as a pass.
      throw new Error(
        `The check returned a value of type ${typeof observed}. Return a sentence to pass, or call fail().`,
      );
    },
  };
}

/** Every id is used once, and every `dependsOn` leads to checks that can end. */
export function requireConsistent(checks: Check[]): void {
  const byId = new Map<string, Check>();
  for (const check of checks) {
    const first = byId.get(check.id);
    if (first) throw originOf(check).mistake(`This id is taken, at ${placeOf(first)}. Rename the check.`);
    byId.set(check.id, check);
  }
  const sound = new Set<Check>();
  function follow(check: Check, trail: string[]): void {
    if (sound.has(check)) return;
    const at = originOf(check).at('dependsOn');
    if (trail.includes(check.id)) throw at.mistake(`These wait for each other: ${[...trail, check.id].join(', ')}.`);
    for (const id of check.dependsOn ?? []) {
      const other = byId.get(id);
      const hint = (): string => didYouMean(id, [...byId.keys()], '`seatrial list` shows them all.');
      if (!other) throw at.mistake(`There is no check ${id}. ${hint()}`);
      follow(other, [...trail, check.id]);
    }
    sound.add(check);
  }
  for (const check of checks) follow(check, []);
}
