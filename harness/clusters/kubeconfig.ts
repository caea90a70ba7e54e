import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { UsageError } from '../config/usage-error.ts';
import { messageOf } from '../engine/waiting.ts';

const clusterSchema = z.looseObject({ server: z.string().optional(), 'certificate-authority': z.string().optional() });
const userSchema = z.looseObject({
  'client-certificate': z.string().optional(),
  'client-key': z.string().optional(),
  tokenFile: z.string().optional(),
  exec: z
    .looseObject({
      apiVersion: z.string().optional(),
      command: z.string(),
      env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
      provideClusterInfo: z.boolean().optional(),
    })
    .optional(),
});
const contextSchema = z.object({ cluster: z.string(), user: z.string().default(''), namespace: z.string().optional() });
const fileSchema = z.object({
  'current-context': z.string().nullish(),
  clusters: z.array(z.object({ name: z.string(), cluster: clusterSchema })).nullish(),
  users: z.array(z.object({ name: z.string(), user: userSchema.nullish() })).nullish(),
  contexts: z.array(z.object({ name: z.string(), context: contextSchema })).nullish(),
});
type File = z.infer<typeof fileSchema> & { folder: string };
type User = z.infer<typeof userSchema>;

/** One context of a user's kubeconfig, whole in itself and valid from any folder. */
export interface ChosenContext {
  name: string;
  server: string;
  /** As a kubeconfig file holds it. */
  document: object;
}

/** A file of a list may be missing, as for kubectl. */
async function readFiles(paths: string[]): Promise<File[]> {
  const files: File[] = [];
  for (const path of paths) {
    try {
      files.push({ ...fileSchema.parse(parse(await readFile(path, 'utf8')) ?? {}), folder: dirname(path) });
    } catch (error) {
      if (paths.length > 1 && messageOf(error).startsWith('ENOENT')) continue;
      // A parser's message goes on to quote the file, which holds keys.
      const why = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error).split('\n')[0];
      throw new UsageError(`${path} is not a usable kubeconfig: ${why}`);
    }
  }
  return files;
}

/** The first file that has the name decides. */
function first<T extends { name: string }>(
  files: File[],
  kind: string,
  name: string,
  list: (file: File) => T[] | null | undefined,
): T & { folder: string } {
  const all = files.flatMap((file) => (list(file) ?? []).map((entry) => ({ ...entry, folder: file.folder })));
  const found = all.find((entry) => entry.name === name);
  if (found) return found;
  const known = [...new Set(all.map((entry) => entry.name))].join(', ') || 'none';
  throw new UsageError(`The kubeconfig has no ${kind} ${JSON.stringify(name)}. It has: ${known}.`);
}

/** The client library resolves no path against the right file, reads no `tokenFile`, and tells a plugin nothing. */
async function selfContained(user: User, folder: string, cluster: object): Promise<object> {
  const path = (relative: string | undefined): string | undefined => relative && resolve(folder, relative);
  const { exec, tokenFile } = user;
  const spec = { interactive: false, ...(exec?.provideClusterInfo && { cluster }) };
  const info = JSON.stringify({ apiVersion: exec?.apiVersion, kind: 'ExecCredential', spec });
  return {
    ...user,
    'client-certificate': path(user['client-certificate']),
    'client-key': path(user['client-key']),
    ...(tokenFile && { token: (await readFile(resolve(folder, tokenFile), 'utf8')).trim() }),
    exec: exec && {
      ...exec,
      command: exec.command.includes('/') ? path(exec.command) : exec.command,
      env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value: info }],
    },
  };
}

/** Merges the files as kubectl does. It only reads them. */
export async function chooseContext(paths: string[], wanted: string | undefined): Promise<ChosenContext> {
  const files = await readFiles(paths);
  const name = wanted ?? files.find((file) => file['current-context'])?.['current-context'];
  if (!name) throw new UsageError(`${paths.join(', ')} has no current context. Name one with --context.`);
  const { context } = first(files, 'context', name, (file) => file.contexts);
  const found = first(files, 'cluster', context.cluster, (file) => file.clusters);
  const { server, 'certificate-authority': authority } = found.cluster;
  if (!server) throw new UsageError(`The kubeconfig's cluster ${JSON.stringify(context.cluster)} has no server.`);
  const cluster = { ...found.cluster, 'certificate-authority': authority && resolve(found.folder, authority) };
  const owner = context.user === '' ? undefined : first(files, 'user', context.user, (file) => file.users);
  const user = await selfContained(owner?.user ?? {}, owner?.folder ?? '', cluster);
  const document = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace: context.namespace } }],
  };
  return { name, server, document };
}
