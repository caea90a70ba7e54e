import { Composer, CST, isAlias, isNode, Lexer, LineCounter, Parser, visit } from 'yaml';
import type { Alias, Document, DocumentOptions, ErrorCode, Node, ParseOptions, SchemaOptions } from 'yaml';
import { messageOf } from '../process/errors.ts';
import { UsageError } from '../process/usage-error.ts';

export interface Limits {
  kiB: number;
  depth: number;
  aliases: number;
}

/** For seatrial.yaml and a kind configuration. */
export const SETTINGS_LIMITS: Limits = { kiB: 64, depth: 32, aliases: 100 };
/** For manifests and values. A custom resource's schema nests deeply. */
export const MANIFEST_LIMITS: Limits = { kiB: 16_384, depth: 128, aliases: 1000 };
export const KUBECONFIG_LIMITS: Limits = { ...SETTINGS_LIMITS, kiB: 8192 };

/** The parser keeps several objects for each, so megabytes of `1,1,1,` would exhaust the memory. */
const MAX_TOKENS = 2_000_000;
const MAX_EXPANSION_MIB = 4;

const INVALID = 'This is not valid YAML.';
const SYNTAX: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'YAML is indented with spaces. Replace the tab.',
  BLOCK_AS_IMPLICIT_KEY: 'A key stands where a value should. Check the indentation, and quote a value that holds ": ".',
  MULTILINE_IMPLICIT_KEY: 'This is not of the form "key: value". Check the colon, and the space after it.',
};

/** YAML that is known to be cheap to turn into values. Its mistakes never quote a value: a file may hold keys. */
export class BoundedYaml {
  readonly documents: Document.Parsed[];
  readonly #name: string;
  readonly #limits: Limits;
  readonly #lines = new LineCounter();
  /** Each alias so far, with the length of the text that it stands for. */
  readonly #aliases: { at: number; length: number }[] = [];

  constructor(text: string, name: string, limits: Limits, dialect: ParseOptions & DocumentOptions & SchemaOptions) {
    this.#name = name;
    this.#limits = limits;
    // The parser's own search for duplicate keys is quadratic, and does not name them.
    const composer = new Composer({ ...dialect, uniqueKeys: false, logLevel: 'error' });
    const lines = text.replaceAll(/\r\n?/g, '\n');
    this.documents = [...composer.compose(this.#tokens(lines), true, lines.length)];
    for (const document of this.documents) this.#requireBoundedAliases(document);
  }

  lineAt(offset = 0): number {
    return Math.max(1, this.#lines.linePos(offset).line);
  }

  mistake(offset: number | undefined, text: string): UsageError {
    return new UsageError(`${this.#name}:${this.lineAt(offset)}: ${text}`);
  }

  /** Throws the first of a document's errors or warnings. */
  refuse([error]: Document['errors']): void {
    if (!error) return;
    const reason = error.message.replace(/: .*/s, '').slice(0, 200);
    throw this.mistake(error.pos[0], `${INVALID} ${SYNTAX[error.code] ?? `${reason}.`}`);
  }

  dataOf(document: Document.Parsed): unknown {
    try {
      return document.toJS({ maxAliasCount: -1 });
    } catch (cause) {
      throw this.mistake(document.contents?.range[0], `${INVALID} ${messageOf(cause)}.`);
    }
  }

  /** Stops at a limit, where parsing first and measuring afterwards would take minutes. */
  *#tokens(text: string): Generator<CST.Token> {
    const parser = new Parser(this.#lines.addNewLine);
    const { depth } = this.#limits;
    this.#lines.addNewLine(0);
    let count = 0;
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      if (++count > MAX_TOKENS) {
        throw this.mistake(parser.offset, `The file goes on past the limit of ${MAX_TOKENS} YAML tokens. Split it.`);
      }
      if (parser.stack.length > depth && parser.stack.filter(CST.isCollection).length > depth) {
        throw this.mistake(parser.offset, `This is nested deeper than the limit of ${depth} levels.`);
      }
    }
    yield* parser.end();
  }

  #requireBoundedAliases(document: Document.Parsed): void {
    const anchors = new Map<string, Node>();
    visit(document, {
      Node: (_, node, parents) => {
        if (isAlias(node)) this.#count(node, anchors.get(node.source), parents.filter(isNode));
        else if (node.anchor) anchors.set(node.anchor, node);
      },
    });
  }

  #count({ range, source }: Alias, meant: Node | undefined, parents: Node[]): void {
    const at = range?.[0] ?? 0;
    if (!meant) throw this.mistake(at, `${INVALID} No anchor comes before this alias. If it is text, quote it.`);
    if (parents.includes(meant)) throw this.mistake(at, `The alias *${source} is inside its own anchor.`);
    const lengthWithin = (start: number, end: number): number =>
      this.#aliases.reduce((sum, alias) => (alias.at >= start && alias.at < end ? sum + alias.length : sum), 0);
    const [start = 0, end = 0] = meant.range ?? [];
    if (this.#aliases.push({ at, length: end - start + lengthWithin(start, end) }) > this.#limits.aliases) {
      throw this.mistake(at, `There are more than ${this.#limits.aliases} aliases.`);
    }
    if (lengthWithin(0, Infinity) > MAX_EXPANSION_MIB * 2 ** 20) {
      throw this.mistake(at, `The aliases cannot be expanded: they stand for more than ${MAX_EXPANSION_MIB} MiB.`);
    }
  }
}
