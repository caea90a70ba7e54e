import { z } from 'zod';
import { distributionNames } from '../distributions/registry.ts';
import { ARG_FITS, KEY_FITS, type TargetTypeName } from './fit.ts';
import { configurationSchema, entrySchema } from './schema.ts';

type Schema = z.core.JSONSchema.JSONSchema;

/** JSON Schema's patterns have no flag for case. */
function inAnyCase(words: readonly string[]): Schema {
  const either = (letter: string): string => `[${letter}${letter.toUpperCase()}]`;
  return { pattern: `^(${words.join('|').replaceAll(/[a-z]/g, either)})$` };
}

function ofType(typeName: TargetTypeName, marks: Schema): Schema {
  const refusing = (fits: Record<string, readonly TargetTypeName[]>, rule: Schema | false): Schema['properties'] =>
    Object.fromEntries(Object.entries(fits).flatMap(([key, names]) => (names.includes(typeName) ? [] : [[key, rule]])));
  const args = { properties: refusing(ARG_FITS, { type: 'array', maxItems: 0 }) };
  return { allOf: [marks, { properties: { args, ...refusing(KEY_FITS, false) } }] };
}

const target: Schema = {
  not: { required: ['image', 'binaries'] },
  anyOf: [
    ...distributionNames.map((name) =>
      ofType(name, { required: ['distribution'], properties: { distribution: inAnyCase([name]) } }),
    ),
    ofType('external-kubernetes', { anyOf: [{ required: ['kubeconfig'] }, { required: ['context'] }] }),
    ofType('external-nomad', { required: ['nomadAddress'] }),
  ],
};

/** For editors. What takes the catalogue or the disk, such as a version's skew or a missing file, only the loader sees. */
export const jsonSchema = {
  title: 'seatrial.yaml',
  ...z.toJSONSchema(configurationSchema, {
    io: 'input',
    target: 'draft-7',
    override({ zodSchema, jsonSchema: made }) {
      if (zodSchema === entrySchema) Object.assign(made, target);
      // The list is what an editor offers.
      if (zodSchema === entrySchema.shape.distribution)
        made.anyOf = [{ enum: [...distributionNames] }, inAnyCase(distributionNames)];
    },
  }),
};
