// The keys of seatrial.yaml and the fields of the stored formats, from the descriptions in their schemas.
import { z } from 'zod';
import { ARG_FITS, KEY_FITS } from '../../harness/config/fit.ts';
import { configurationSchema, entrySchema } from '../../harness/config/schema.ts';
import { TIMEOUTS } from '../../harness/process/timeouts.ts';
import { baselineSchema } from '../../harness/report/baseline.ts';
import { resultsSchema } from '../../harness/report/results.ts';
import { code, table, type Tables } from './markdown.ts';

type Schema = z.core.JSONSchema.JSONSchema;

interface Field {
  /** `checks[].id` */
  path: string;
  type: string;
  required: boolean;
  meaning: string;
}

const isSchema = (value: unknown): value is Schema =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The ways to write a value. A list that may be written as its only item counts as the list. */
function formsOf(schema: Schema): Schema[] {
  const forms = schema.anyOf?.flatMap(formsOf) ?? [schema];
  const lists = forms.filter(({ type }) => type === 'array');
  return lists.length > 0 ? lists : forms;
}

const itemsOf = ({ items }: Schema): Schema[] => (isSchema(items) ? formsOf(items) : []);

function typeOf(form: Schema): string {
  const values = form.enum ?? (form.const === undefined ? undefined : [form.const]);
  if (values) return values.map((value) => code(String(value))).join(', ');
  const [item] = itemsOf(form);
  if (form.type === 'array') return item?.enum ? `list of ${typeOf(item)}` : 'list';
  return form.type === 'object' ? 'map' : [form.type].flat().join(' or ');
}

/** A field needs a description of its own, or its name in that of its parent. */
function fieldsOf(schema: Schema, prefix = ''): Field[] {
  return formsOf(schema).flatMap((form) => {
    const inList = form.type === 'array';
    const start = prefix && `${prefix}${inList ? '[]' : ''}.`;
    return (inList ? itemsOf(form) : [form]).flatMap(({ properties = {}, required = [] }) =>
      Object.entries(properties).flatMap(([name, field]) => {
        if (!isSchema(field) || schema.description?.includes(code(name))) return [];
        const path = start + name;
        if (field.description === undefined) throw new Error(`The field ${path} has no description.`);
        const type = [...new Set(formsOf(field).map(typeOf))].join(' or ');
        return [
          { path, type, required: required.includes(name), meaning: field.description },
          ...fieldsOf(field, path),
        ];
      }),
    );
  });
}

const fields = (schema: z.ZodType): Field[] => fieldsOf(z.toJSONSchema(schema, { io: 'input' }));
const rootOf = ({ path }: Field): string => path.replace(/[.[].*/, '');
const row = ({ path, type, meaning }: Field): string[] => [code(path), type, meaning];

/** Without the keys inside these, which have a table of their own. */
const outside =
  (...keys: string[]) =>
  (field: Field): boolean =>
    field.path === rootOf(field) || !keys.includes(rootOf(field));

function formatTable(schema: z.ZodType): string {
  return table(
    ['Field', 'Type', 'Meaning'],
    fields(schema).map((field) => row({ ...field, type: `${field.type}${field.required ? ' (required)' : ''}` })),
  );
}

const FITS = new Map<string, readonly string[]>([
  ...Object.entries(KEY_FITS),
  ...Object.entries(ARG_FITS).map(([name, sorts]) => [`args.${name}`, sorts] as const),
]);

function appliesTo(field: Field): string {
  const sorts = FITS.get(field.path) ?? FITS.get(rootOf(field));
  return sorts?.map((sort) => sort.replace(/^\w+-/, 'external ')).join(', ') ?? 'all';
}

const topLevel = fields(configurationSchema).filter(outside('targets', 'timeouts'));
const ofTarget = fields(entrySchema).filter((field) => !topLevel.some((other) => other.path === rootOf(field)));

export const schemaTables: Tables = {
  'top-level keys': [table(['Key', 'Type', 'Meaning'], topLevel.map(row))],
  'target keys': [
    table(
      ['Key', 'Type', 'For', 'Meaning'],
      ofTarget.filter(outside('cloudController')).map((field) => row(field).toSpliced(2, 0, appliesTo(field))),
    ),
  ],
  'cloud controller keys': [
    table(
      ['Key', 'Type', 'Meaning'],
      ofTarget
        .filter(({ path }) => path.startsWith('cloudController.'))
        .map((field) => row({ ...field, path: field.path.replace('cloudController.', '') })),
    ),
  ],
  'time limits': [
    table(
      ['Name', 'Default', 'What it limits'],
      Object.entries(TIMEOUTS).map(([name, [seconds, what]]) => [code(name), `${seconds} s`, what]),
    ),
  ],
  'results fields': [formatTable(resultsSchema)],
  'baseline fields': [formatTable(baselineSchema)],
};
