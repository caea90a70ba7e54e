import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { z } from 'zod';
import { code, table, type Tables } from './markdown.ts';

const entries = z.record(z.string(), z.object({ description: z.string().optional(), default: z.unknown().optional() }));
const interfaceSchema = z.object({ inputs: entries, outputs: entries });
type Interface = z.infer<typeof interfaceSchema>;

const read = (path: string): unknown => parse(readFileSync(path, 'utf8'));
const action = interfaceSchema.parse(read('action.yml'));
const workflow = z
  .object({ on: z.object({ workflow_call: interfaceSchema }) })
  .parse(read('.github/workflows/conformance.yml')).on.workflow_call;

function tablesOf(inputs: [string, Interface['inputs'][string]][], outputs: Interface['outputs']): string[] {
  return [
    table(
      ['Input', 'Default', 'Meaning'],
      inputs.map(([name, input]) => [
        code(name),
        typeof input.default === 'string' ? code(input.default) : '',
        input.description ?? '',
      ]),
    ),
    table(
      ['Output', 'Meaning'],
      Object.entries(outputs).map(([name, { description = '' }]) => [code(name), description]),
    ),
  ];
}

const isShared = (name: string): boolean => name in action.inputs;

export const githubTables: Tables = {
  action: tablesOf(Object.entries(action.inputs), action.outputs),
  workflow: [
    `It takes the action's inputs ${Object.keys(workflow.inputs).filter(isShared).map(code).join(', ')}, and these:`,
    ...tablesOf(
      Object.entries(workflow.inputs).filter(([name]) => !isShared(name)),
      workflow.outputs,
    ),
  ],
};
