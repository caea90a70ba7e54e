import type { z } from 'zod';
import type { KeyPath, Origin } from './origin.ts';
import { didYouMean } from './spelling.ts';
import { UsageError } from '../process/usage-error.ts';

const SHOWN = 5;

const FORMS: Record<string, string> = {
  string: 'text',
  number: 'a whole number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list, with "- " before each item',
  object: 'a map of "key: value" lines',
  record: 'a map of "key: value" lines',
};

function formOf(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 60));
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : 'a map';
}

function wrongForm(input: unknown, expected: string[]): string {
  const wanted = [...new Set(expected.map((name) => FORMS[name] ?? name))].join(' or ');
  if (input === undefined) return `This key is missing. Add it, as ${wanted}.`;
  if (input === null) return `This has no value. Give it ${wanted}, or remove it.`;
  const quoted = typeof input === 'string' && /^(\d+|true|false)$/.test(input) && !/^a (list|map)/.test(wanted);
  return `This must be ${wanted}, not ${formOf(input)}.${quoted ? ' Remove the quotes.' : ''}`;
}

/** Zod tells which keys an object takes only while it words the issue, so they travel in its message. */
const wording: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'unrecognized_keys') {
    return issue.inst instanceof Object && 'shape' in issue.inst ? Object.keys(issue.inst.shape ?? {}).join(', ') : '';
  }
  if (issue.code === 'invalid_type') return wrongForm(issue.input, [issue.expected]);
  if (issue.code !== 'invalid_value') return undefined;
  const values = issue.values.map(String);
  const hint = typeof issue.input === 'string' ? didYouMean(issue.input, values) : '';
  return `This must be one of ${values.join(', ')}, not ${formOf(issue.input ?? '')}. ${hint}`;
};

interface Mistake {
  keys: KeyPath;
  text: string;
}

function mistakesOf(issue: z.core.$ZodIssue, above: KeyPath): Mistake[] {
  const keys = [...above, ...issue.path];
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.slice(0, SHOWN).map((key) => ({
      keys: [...keys, key],
      text: `There is no such key. ${didYouMean(key, issue.message.split(', '), `The keys here are ${issue.message}.`)}`,
    }));
  }
  if (issue.code === 'invalid_key') return issue.issues.flatMap((inner) => mistakesOf(inner, keys));
  if (issue.code !== 'invalid_union') return [{ keys, text: issue.message }];
  const expected = issue.errors.map(([first]) =>
    first?.code === 'invalid_type' && first.path.length === 0 ? first.expected : undefined,
  );
  // The branch that has the value's form knows best what is wrong with it.
  const meant = issue.errors[expected.indexOf(undefined)];
  if (meant) return meant.flatMap((inner) => mistakesOf(inner, keys));
  return [{ keys, text: wrongForm(issue.input, expected.map(String)) }];
}

/** Parses, or throws a UsageError with a line for each mistake. */
export function validated<T>(schema: z.ZodType<T>, data: unknown, origin: Origin): T {
  const { success, data: value, error } = schema.safeParse(data, { error: wording, reportInput: true });
  if (success) return value;
  // A misspelt key is the cause of a missing one, so it comes first.
  const unknown = (issue: z.core.$ZodIssue): number => Number(issue.code === 'unrecognized_keys');
  const mistakes = error.issues.toSorted((a, b) => unknown(b) - unknown(a)).flatMap((issue) => mistakesOf(issue, []));
  const lines = mistakes.slice(0, SHOWN).map(({ keys, text }) => origin.at(...keys).mistake(text).message);
  throw new UsageError([...lines, ...(mistakes.length > SHOWN ? ['There are more mistakes.'] : [])].join('\n'));
}
