import { parseAllDocuments, stringify } from 'yaml';
import { z } from 'zod';
import { withoutGeneratedNames } from '../sdk/scope.ts';
import { groupBy } from '../process/grouping.ts';
import { plain } from './text.ts';

/** A fix, with the YAML that it ends in set apart from its words. */
export interface Fix {
  words: string;
  yaml?: string;
}

const metadataSchema = z.looseObject({ name: z.string(), namespace: z.string().optional() });
const objectSchema = z.looseObject({ apiVersion: z.string(), kind: z.string(), metadata: metadataSchema });

const ruleSchema = z.record(z.string(), z.array(z.string()));
type Rule = z.infer<typeof ruleSchema>;

const grantSchema = z.tuple([
  objectSchema.extend({ rules: z.array(ruleSchema) }),
  objectSchema.extend({ roleRef: z.record(z.string(), z.string()), subjects: z.array(z.unknown()) }),
]);
/** A role and its binding. */
type Grant = z.infer<typeof grantSchema>;

/** kubectl reads YAML 1.1, in which `no` and `on` are not text. */
const KUBECTL = { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false } as const;

/** Empty if the text is not YAML. */
function documentsIn(yaml: string): unknown[] {
  try {
    const documents = parseAllDocuments(yaml, { ...KUBECTL, logLevel: 'silent' });
    if (documents.some(({ errors }) => errors.length > 0)) return [];
    return documents.map((document): unknown => document.toJS()).filter((value) => value !== null);
  } catch {
    // The library refuses aliases that expand without end.
    return [];
  }
}

/** The name of the first object, if the YAML is nothing but objects that `kubectl apply` takes. */
export function firstObjectName(yaml: string): string | undefined {
  return z.array(objectSchema).safeParse(documentsIn(yaml)).data?.[0]?.metadata.name;
}

/** The YAML starts after the first line that ends in a colon, or else with an object. */
export function splitFix(fix: string): Fix {
  const text = plain(fix).trim();
  const start = text.search(/^(?:---$|apiVersion: |kind: )|(?<=:\n)/m);
  const yaml = start < 0 ? '' : text.slice(start).replace(/^\n*(---\n)?/, '');
  const documents = documentsIn(yaml);
  const isYaml = documents.length > 0 && documents.every((document) => typeof document === 'object');
  return isYaml ? { words: text.slice(0, start).trim(), yaml } : { words: text };
}

/** Rules that differ only in this list become one. A rule without `resourceNames` is for every name, and stays apart. */
function joinedBy(list: 'verbs' | 'resourceNames', rules: Rule[]): Rule[] {
  const groups = groupBy(rules, (rule) => JSON.stringify({ ...rule, [list]: Boolean(rule[list]?.length) }));
  return [...groups.values()].map((alike) => {
    const items = [...new Set(alike.flatMap((rule) => rule[list] ?? []))];
    return items.length > 0 ? { ...alike[0], [list]: items } : alike[0];
  });
}

function asOneGrant(first: Grant, others: Grant[]): string {
  const [role, binding] = first;
  const all = [first, ...others].flatMap(([each]) => each.rules);
  // A role of the first one's name may have been applied before, and must keep its rules.
  const isSameRole = others.every(([{ metadata }]) => metadata.name === role.metadata.name);
  const name = isSameRole ? role.metadata.name : `${role.metadata.name}-and-more`;
  const objects = [
    { ...role, metadata: { ...role.metadata, name }, rules: joinedBy('verbs', joinedBy('resourceNames', all)) },
    { ...binding, metadata: { ...binding.metadata, name }, roleRef: { ...binding.roleRef, name } },
  ];
  return objects.map((object) => stringify(object, KUBECTL).trimEnd()).join('\n---\n');
}

function scopeOf(grant: Grant): string {
  const places = grant.map(({ kind, metadata }) => [kind, metadata.namespace]);
  return withoutGeneratedNames(JSON.stringify([places, grant[1].subjects]));
}

/** The YAML of several fixes as one text. Roles that are granted to the same subjects in the same place become one role. */
export function combineYaml(texts: string[]): string {
  const parsed = [...new Set(texts)].map((text) => ({ text, grant: grantSchema.safeParse(documentsIn(text)).data }));
  const groups = groupBy(parsed, ({ text, grant }) => (grant ? scopeOf(grant) : text));
  const combined = [...groups.values()].map(([{ text, grant }, ...others]) => {
    const grants = others.flatMap((other) => (other.grant ? [other.grant] : []));
    return grant && grants.length > 0 ? asOneGrant(grant, grants) : text;
  });
  return combined.join('\n---\n');
}
