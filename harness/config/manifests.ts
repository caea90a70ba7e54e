import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { LineCounter, parseAllDocuments, type Tags } from 'yaml';
import { z } from 'zod';
import { statsOf, type Origin } from './origin.ts';

const MAX_KIB = 16_384;

const objectSchema = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string() }),
});
const listSchema = z.object({ kind: z.string().endsWith('List'), items: z.array(z.unknown()).nullable() });

export interface ManifestFile {
  path: string;
  objects: z.infer<typeof objectSchema>[];
}

/** As kubectl reads YAML: a key may repeat, 0644 is octal and `yes` is true, but a date or a time of day stays text. */
const asKubectl = {
  version: '1.1',
  customTags: (tags: Tags): Tags =>
    tags.filter((tag) => typeof tag === 'string' || !(tag.tag.endsWith(':timestamp') || tag.format === 'TIME')),
  uniqueKeys: false,
  prettyErrors: false,
} as const;

function unlisted(value: unknown): unknown[] {
  const list = listSchema.safeParse(value).data;
  return list ? (list.items ?? []).flatMap(unlisted) : [value];
}

function readFile(path: string, origin: Origin): ManifestFile {
  if (/^kustomization\.ya?ml$/.test(basename(path))) {
    throw origin.mistake(`${path} is for kustomize. Give what \`kubectl kustomize\` prints.`);
  }
  const lineCounter = new LineCounter();
  const objects = parseAllDocuments(origin.text(path, MAX_KIB), { ...asKubectl, lineCounter }).flatMap((document) => {
    const mistake = (offset: number, text: string): Error =>
      origin.mistake(`${path}:${lineCounter.linePos(offset).line}: ${text}`);
    const [error] = document.errors;
    if (error) throw mistake(error.pos[0], `This is not valid YAML. ${error.message.slice(0, 200)}.`);
    const start = document.contents?.range[0] ?? 0;
    let value: unknown;
    try {
      value = document.toJS();
    } catch (cause) {
      throw mistake(start, `This is not valid YAML. ${String(cause)}.`);
    }
    return (value === null ? [] : unlisted(value)).map((item) => {
      const { data } = objectSchema.safeParse(item);
      if (data === undefined)
        throw mistake(start, 'A Kubernetes object has an apiVersion, a kind and a metadata.name.');
      return data;
    });
  });
  return { path, objects };
}

/** Folders are read to any depth, in the order of their paths. Hidden ones, and other files, are passed over. */
function filesIn(path: string): string[] {
  if (!statsOf(path)?.isDirectory()) return [path];
  return readdirSync(path, { withFileTypes: true })
    .filter((entry) => !entry.name.startsWith('.') && (entry.isDirectory() || /\.(ya?ml|json)$/i.test(entry.name)))
    .map(({ name }) => name)
    .sort()
    .flatMap((name) => filesIn(join(path, name)));
}

/** The objects of a file or a folder, of which there is at least one. */
export function readManifests(path: string, origin: Origin): ManifestFile[] {
  const files = filesIn(path).map((file) => readFile(file, origin));
  if (files.every(({ objects }) => objects.length === 0)) throw origin.mistake(`${path} holds no Kubernetes object.`);
  return files;
}
