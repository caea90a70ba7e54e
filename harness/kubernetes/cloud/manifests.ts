import { readdir, readFile, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';

/** A chart or manifests from which no cloud controller can be installed. */
export class UnusableSource extends Error {
  override readonly name = 'UnusableSource';
}

const manifestSchema = z.looseObject({
  kind: z.string(),
  metadata: z.looseObject({ name: z.string().default(''), namespace: z.string().optional() }).prefault({}),
});
export type Manifest = z.infer<typeof manifestSchema>;

const listSchema = z.object({ kind: z.string().endsWith('List'), items: z.array(z.unknown()).default([]) });

export function titleOf({ kind, metadata }: Manifest): string {
  return `${kind} ${metadata.name}`;
}

/** The part of a manifest that seatrial reads. The API server would not take one that does not fit either. */
export function readAs<T>(schema: z.ZodType<T>, manifest: Manifest): T {
  const { data, error } = schema.safeParse(manifest);
  if (error) throw new UnusableSource(`${titleOf(manifest)} is not valid:\n${z.prettifyError(error)}`);
  return data;
}

function objectsIn(content: unknown): Manifest[] {
  const list = listSchema.safeParse(content).data;
  // What has no kind is no object: an empty template, or a configuration file in the same folder.
  return list ? list.items.flatMap(objectsIn) : [manifestSchema.safeParse(content).data ?? []].flat();
}

/** As lenient as kubectl: a key may repeat, and null is as good as absent. */
export function parseManifests(yaml: string, origin: string): Manifest[] {
  return parseAllDocuments(yaml, { uniqueKeys: false, merge: true }).flatMap((document) => {
    const [error] = document.errors;
    if (error) throw new UnusableSource(`${origin} is not valid YAML: ${error.message.split('\n')[0]}`);
    return objectsIn(document.toJS({ reviver: (_, value) => value ?? undefined }));
  });
}

async function filesAt(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const names = await readdir(path, { recursive: true });
  return names
    .filter((name) => /\.(ya?ml|json)$/i.test(name))
    .toSorted()
    .map((name) => join(path, name));
}

/** One that only lists its neighbours and sets images changes nothing that is judged. */
const plainKustomization = z.strictObject({
  apiVersion: z.string().optional(),
  kind: z.string().optional(),
  images: z.unknown().optional(),
  resources: z.array(z.string().regex(/^(?!\.\.)[^:]+$/)),
});

async function manifestsIn(file: string): Promise<Manifest[]> {
  const text = await readFile(file, 'utf8');
  if (!/^kustomization\.ya?ml$/.test(basename(file))) return parseManifests(text, file);
  if (plainKustomization.safeParse(parseAllDocuments(text)[0]?.toJS()).success) return [];
  throw new UnusableSource(`${file} changes or adds manifests. Name the output of \`kubectl kustomize\` instead.`);
}

/** The objects in these files and folders, in order. */
export async function readManifests(paths: string[]): Promise<Manifest[]> {
  try {
    const files = (await Promise.all(paths.map(filesAt))).flat();
    return (await Promise.all(files.map(manifestsIn))).flat();
  } catch (error) {
    if (error instanceof Error && 'syscall' in error) throw new UnusableSource(error.message);
    throw error;
  }
}

/** What a cluster would hold after they were applied to this namespace: of two with one name, the later. */
export function asApplied(manifests: Manifest[], fallback: string): Manifest[] {
  const placed = manifests.map((manifest): [string, Manifest] => {
    const namespace = manifest.kind.startsWith('Cluster') ? undefined : manifest.metadata.namespace || fallback;
    return [`${namespace} ${titleOf(manifest)}`, { ...manifest, metadata: { ...manifest.metadata, namespace } }];
  });
  return [...new Map(placed).values()];
}
