import { readdirSync, realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Tags } from 'yaml';
import { z } from 'zod';
import { BoundedYaml, MANIFEST_LIMITS } from './bounded-yaml.ts';
import { Origin, statsOf } from './origin.ts';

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
} as const;

function unlisted(value: unknown): unknown[] {
  const list = listSchema.safeParse(value).data;
  return list ? (list.items ?? []).flatMap(unlisted) : [value];
}

/** Whatever stands where an object should, with the lists taken apart. `name` is for mistakes. */
export function itemsIn(text: string, name: string): { item: unknown; line: number }[] {
  const yaml = new BoundedYaml(text, name, MANIFEST_LIMITS, asKubectl);
  return yaml.documents.flatMap((document) => {
    yaml.refuse(document.errors);
    const data = yaml.dataOf(document);
    const line = yaml.lineAt(document.contents?.range[0]);
    return data === null ? [] : unlisted(data).map((item) => ({ item, line }));
  });
}

function itemsInFile(path: string, origin: Origin): ReturnType<typeof itemsIn> {
  return itemsIn(origin.text(path, MANIFEST_LIMITS.kiB), `${origin.describe()}: ${path}`);
}

function readFile(path: string, origin: Origin): ManifestFile {
  if (/^kustomization\.ya?ml$/.test(basename(path))) {
    throw origin.mistake(`${path} is for kustomize. Give what \`kubectl kustomize\` prints.`);
  }
  const objects = itemsInFile(path, origin).map(({ item, line }) => {
    const { data } = objectSchema.safeParse(item);
    if (data) return data;
    throw origin.mistake(`${path}:${line}: A Kubernetes object has an apiVersion, a kind and a metadata.name.`);
  });
  return { path, objects };
}

/** Folders are read to any depth, in the order of their paths. Each is read once, however many links lead to it. */
function filesIn(path: string, origin: Origin, read = new Set<string>()): string[] {
  if (!statsOf(path)?.isDirectory()) return [path];
  const folder = realpathSync(origin.path(path, 'folder'));
  if (read.has(folder)) return [];
  read.add(folder);
  return readdirSync(folder)
    .filter((name) => !name.startsWith('.'))
    .sort()
    .map((name) => join(path, name))
    .filter((inner) => /\.(ya?ml|json)$/i.test(inner) || statsOf(inner)?.isDirectory())
    .flatMap((inner) => filesIn(inner, origin, read));
}

/** The documents of a YAML text, read as kubectl reads them, with lists taken apart. `name` is for mistakes. */
export function documentsIn(text: string, name: string): unknown[] {
  return itemsIn(text, name).map(({ item }) => item);
}

/** Those of the documents that are Kubernetes objects. */
export function objectsAmong(documents: unknown[]): ManifestFile['objects'] {
  return documents.flatMap((document) => objectSchema.safeParse(document).data ?? []);
}

/** The documents of each YAML or JSON file at or below the paths, in order. */
export function documentsInFiles(paths: string[], name: string): { file: string; documents: unknown[] }[] {
  const origin = Origin.of(name);
  const files = paths.flatMap((path) => filesIn(path, origin));
  return files.map((file) => ({ file, documents: itemsInFile(file, origin).map(({ item }) => item) }));
}

/** The objects of a file or a folder, of which there is at least one. */
export function readManifests(path: string, origin: Origin): ManifestFile[] {
  const files = filesIn(path, origin).map((file) => readFile(file, origin));
  if (files.every(({ objects }) => objects.length === 0)) throw origin.mistake(`${path} holds no Kubernetes object.`);
  return files;
}
