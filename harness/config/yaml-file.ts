import { dirname } from 'node:path';
import { isAlias, isMap, isNode, isPair, isScalar, isSeq, visit, type Document } from 'yaml';
import { BoundedYaml, type Limits } from './bounded-yaml.ts';
import { absolute, keyName, Origin, type KeyPath } from './origin.ts';

interface YamlFile {
  data: unknown;
  /** Names the file, the line and the key. */
  origin: Origin;
}

export interface Reading {
  limits: Limits;
  /** Whether a number under these keys is one. Any other is taken as the text that was written: 1.30 is not 1.3. */
  isNumber: (keys: string[]) => boolean;
}

/** Where the deepest of `keys` that the document has is written. */
function offsetOf(document: Document, keys: KeyPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const key of keys) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find((item) => String(item.key) === key) : undefined;
    const found = isSeq(node) && typeof key === 'number' ? node.items[key] : pair?.key;
    if (!isNode(found)) break;
    offset = found.range?.[0] ?? offset;
    node = pair ? pair.value : found;
  }
  return offset;
}

/** Reads the one YAML or JSON document in the file that `from` names. */
export function readYaml(written: string, from: Origin, { limits, isNumber }: Reading): YamlFile {
  const yaml = new BoundedYaml(from.text(written, limits.kiB), written, limits, { merge: true, stringKeys: true });
  const [document, second] = yaml.documents;
  if (!document) throw yaml.mistake(0, 'The file is empty.');
  yaml.refuse([...document.errors, ...document.warnings]);
  if (second) throw yaml.mistake(second.range[0], 'A second YAML document starts here. Join the two, or remove one.');

  visit(document, {
    Scalar(_, node, parents) {
      if (typeof node.value !== 'number') return;
      if (!isNumber(parents.filter(isPair).map(({ key }) => String(key)))) node.value = node.source;
    },
    Map(_, node) {
      const seen = new Map<string, number>();
      for (const key of node.items.map((pair) => pair.key).filter(isScalar)) {
        const first = seen.get(String(key));
        if (first !== undefined) {
          const name = keyName([String(key)]);
          throw yaml.mistake(key.range?.[0], `${name}: This key is also on line ${first}. Remove one of the two.`);
        }
        seen.set(String(key), yaml.lineAt(key.range?.[0]));
      }
    },
  });

  const origin = new Origin(dirname(absolute(from.directory, written)), (keys) =>
    [`${written}:${yaml.lineAt(offsetOf(document, keys))}`, keyName(keys)].filter((part) => part !== '').join(': '),
  );
  return { data: yaml.dataOf(document), origin };
}
