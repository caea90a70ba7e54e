import { basename } from 'node:path';
import { z } from 'zod';
import { documentsIn, documentsInFiles } from '../../../harness/sdk/index.ts';

/** A chart or manifests from which no cloud controller can be installed. */
export class UnusableSource extends Error {
  override readonly name = 'UnusableSource';
}

const manifestSchema = z.looseObject({
  kind: z.string(),
  metadata: z.looseObject({ name: z.string().default(''), namespace: z.string().optional() }).prefault({}),
});
export type ShippedObject = z.infer<typeof manifestSchema>;

export function titleOf({ kind, metadata }: ShippedObject): string {
  return `${kind} ${metadata.name}`;
}

/** The part of a manifest that seatrial reads. The API server would not take one that does not fit either. */
export function readAs<T>(schema: z.ZodType<T>, manifest: ShippedObject): T {
  const { data, error } = schema.safeParse(manifest);
  if (error) throw new UnusableSource(`${titleOf(manifest)} is not valid:\n${z.prettifyError(error)}`);
  return data;
}

/** Null is as good as absent. What has no kind is no object: a configuration file in the same folder, say. */
export function manifestOf(item: unknown): ShippedObject | [] {
  return manifestSchema.safeParse(JSON.parse(JSON.stringify(item), (_, value) => value ?? undefined)).data ?? [];
}

/** `name` names the source in error messages. */
export function parseManifests(yaml: string, name: string): ShippedObject[] {
  return documentsIn(yaml, name).flatMap(manifestOf);
}

/** One that only lists its neighbours and sets images changes nothing that is judged. */
const plainKustomization = z.strictObject({
  apiVersion: z.string().optional(),
  kind: z.string().optional(),
  images: z.unknown().optional(),
  resources: z.array(z.string().regex(/^(?!\.\.)[^:]+$/)),
});

function manifestsIn({ file, documents }: { file: string; documents: unknown[] }): ShippedObject[] {
  if (!/^kustomization\.ya?ml$/.test(basename(file))) return documents.flatMap(manifestOf);
  if (plainKustomization.safeParse(documents[0]).success) return [];
  throw new UnusableSource(`${file} changes or adds manifests. Name the output of \`kubectl kustomize\` instead.`);
}

/** The objects in these files and folders, in order. */
export function readManifests(paths: string[]): ShippedObject[] {
  return documentsInFiles(paths, "The cloud controller's manifests").flatMap(manifestsIn);
}

/** What a cluster would hold after they were applied to this namespace: of two with one name, the later. */
export function asApplied(manifests: ShippedObject[], fallback: string): ShippedObject[] {
  const placed = manifests.map((manifest): [string, ShippedObject] => {
    const namespace = manifest.kind.startsWith('Cluster') ? undefined : manifest.metadata.namespace || fallback;
    return [`${namespace} ${titleOf(manifest)}`, { ...manifest, metadata: { ...manifest.metadata, namespace } }];
  });
  return [...new Map(placed).values()];
}
