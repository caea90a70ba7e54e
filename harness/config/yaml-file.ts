import { dirname } from 'node:path';
import { isAlias, isMap, isNode, isPair, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import type { Document, ErrorCode, Node } from 'yaml';
import { absolute, keyName, Origin, type KeyPath } from './origin.ts';
import { UsageError } from './usage-error.ts';

const MAX_DEPTH = 32;
const MAX_ALIASES = 100;

const TOO_DEEP = `This is nested deeper than the limit of ${MAX_DEPTH} levels.`;

const SYNTAX: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'YAML is indented with spaces. Replace the tab.',
  MULTIPLE_DOCS: 'A second YAML document starts here. Join the two, or remove one.',
  BLOCK_AS_IMPLICIT_KEY: 'A key stands where a value should. Check the indentation, and quote a value that holds ": ".',
  MULTILINE_IMPLICIT_KEY: 'This is not of the form "key: value". Check the colon, and the space after it.',
  RESOURCE_EXHAUSTION: TOO_DEEP,
};

export interface YamlFile {
  data: unknown;
  /** Names the file, the line and the key. */
  origin: Origin;
}

export interface Reading {
  maxKiB: number;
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

/** Reads the YAML or JSON file that `from` names. Its mistakes never quote a value: a kubeconfig holds keys. */
export function readYaml(written: string, from: Origin, { maxKiB, isNumber }: Reading): YamlFile {
  const text = from.text(written, maxKiB).replaceAll(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0): number => Math.max(1, lineCounter.linePos(offset).line);
  const mistake = (offset: number | undefined, message: string): UsageError =>
    new UsageError(`${written}:${lineAt(offset)}: ${message}`);

  // The parser's own search for duplicate keys is quadratic, and does not name them.
  const options = { lineCounter, merge: true, uniqueKeys: false, prettyErrors: false, stringKeys: true };
  const document = parseDocument(text, options);
  const [error] = [...document.errors, ...document.warnings];
  if (error)
    throw mistake(
      error.pos[0],
      SYNTAX[error.code] ?? `This is not valid YAML. ${error.message.replace(/: .*/s, '').slice(0, 200)}.`,
    );

  const aliases: Node[] = [];
  visit(document, {
    Node(_, node, parents) {
      const at = node.range?.[0];
      if (parents.filter(isNode).length > MAX_DEPTH) throw mistake(at, TOO_DEEP);
      if (isScalar(node) && typeof node.value === 'number') {
        if (!isNumber(parents.filter(isPair).map(({ key }) => String(key)))) node.value = node.source;
      } else if (isAlias(node)) {
        if (aliases.push(node) > MAX_ALIASES) throw mistake(at, `There are more than ${MAX_ALIASES} aliases.`);
        const meant = node.resolve(document);
        if (!meant) throw mistake(at, `No anchor &${node.source} comes before this alias. If it is text, quote it.`);
        if (parents.includes(meant)) throw mistake(at, `The alias *${node.source} is inside its own anchor.`);
      } else if (isMap(node)) {
        const seen = new Map<string, number>();
        for (const key of node.items.map((pair) => pair.key).filter(isScalar)) {
          const first = seen.get(String(key));
          if (first !== undefined) {
            throw mistake(key.range?.[0], `${String(key)}: This key is also on line ${first}. Remove one of the two.`);
          }
          seen.set(String(key), lineAt(key.range?.[0]));
        }
      }
    },
  });

  const origin = new Origin(dirname(absolute(from.directory, written)), (keys) =>
    [`${written}:${lineAt(offsetOf(document, keys))}`, keyName(keys)].filter((part) => part !== '').join(': '),
  );
  try {
    return { data: document.toJS({ maxAliasCount: 10 * MAX_ALIASES }), origin };
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw mistake(aliases.at(-1)?.range?.[0], `The aliases cannot be expanded. ${reason}. Write the values out.`);
  }
}
