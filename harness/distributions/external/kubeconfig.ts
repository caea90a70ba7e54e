import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import { readKubeconfig } from '../../config/kubeconfig.ts';
import { keyName, Origin } from '../../config/origin.ts';
import { UsageError } from '../../process/usage-error.ts';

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
  clusters: z.array(z.object({ name: z.string(), cluster: clusterSchema })).nullish(),
  users: z.array(z.object({ name: z.string(), user: userSchema.nullish() })).nullish(),
  contexts: z.array(z.object({ name: z.string(), context: contextSchema })).nullish(),
});
type File = z.infer<typeof fileSchema> & { origin: Origin };
type User = z.infer<typeof userSchema>;

/** One context of a user's kubeconfig, whole in itself and valid from any folder. */
interface ChosenContext {
  name: string;
  server: string;
  /** As a kubeconfig file holds it. */
  document: object;
}

const TOKEN_KIB = 64;

function readFile(path: string): File {
  const { data, error } = fileSchema.safeParse(readKubeconfig(path, Origin.of('kubeconfig')) ?? {});
  if (error) throw new UsageError(`${path} is not a usable kubeconfig: ${z.prettifyError(error)}`);
  return { ...data, origin: new Origin(dirname(path), (keys) => `${path}: ${keyName(keys)}`) };
}

/** The absolute path of the file that a key names, if it names one. */
function fileAt<Key extends string>(entry: { [key in Key]?: string }, key: Key, origin: Origin): string | undefined {
  const written = entry[key];
  return written && origin.at(key).path(written, 'file');
}

/** The first file that has the name decides. */
function first<T extends { name: string }>(
  files: File[],
  kind: string,
  name: string,
  list: (file: File) => T[] | null | undefined,
): T & { origin: Origin } {
  const all = files.flatMap((file) => (list(file) ?? []).map((entry) => ({ ...entry, origin: file.origin })));
  const found = all.find((entry) => entry.name === name);
  if (found) return found;
  const known = [...new Set(all.map((entry) => entry.name))].join(', ') || 'none';
  throw new UsageError(`The kubeconfig has no ${kind} ${JSON.stringify(name)}. It has: ${known}.`);
}

/** The client library resolves no path against the right file, and tells a plugin nothing. */
function selfContained(user: User, origin: Origin, cluster: object): object {
  const { exec, tokenFile } = user;
  // Read now only for its mistakes. The client reads it again, since it may be renewed.
  if (tokenFile) origin.at('tokenFile').text(tokenFile, TOKEN_KIB);
  const spec = { interactive: false, ...(exec?.provideClusterInfo && { cluster }) };
  const info = JSON.stringify({ apiVersion: exec?.apiVersion, kind: 'ExecCredential', spec });
  return {
    ...user,
    'client-certificate': fileAt(user, 'client-certificate', origin),
    'client-key': fileAt(user, 'client-key', origin),
    tokenFile: fileAt(user, 'tokenFile', origin),
    exec: exec && {
      ...exec,
      command: exec.command.includes('/') ? resolve(origin.directory, exec.command) : exec.command,
      env: [...(exec.env ?? []), { name: 'KUBERNETES_EXEC_INFO', value: info }],
    },
  };
}

/** kubectl takes a bare host and port, and uses TLS there if the cluster has any setting for it. */
function addressOf(cluster: z.infer<typeof clusterSchema>): string | undefined {
  const { server } = cluster;
  if (!server || server.includes('://')) return server;
  const usesTls = ['certificate-authority', 'certificate-authority-data', 'insecure-skip-tls-verify'].some(
    (key) => cluster[key],
  );
  return `${usesTls ? 'https' : 'http'}://${server}`;
}

/** Merges the files as kubectl does. It only reads them. */
export function chooseContext(paths: string[], name: string): ChosenContext {
  const files = paths.map(readFile);
  const { context } = first(files, 'context', name, (file) => file.contexts);
  const found = first(files, 'cluster', context.cluster, (file) => file.clusters);
  const server = addressOf(found.cluster);
  if (!server) throw new UsageError(`The kubeconfig's cluster ${JSON.stringify(context.cluster)} has no server.`);
  if (!URL.canParse(server)) throw found.origin.at('server').mistake(`${JSON.stringify(server)} is not an address.`);
  const cluster = {
    ...found.cluster,
    server,
    'certificate-authority': fileAt(found.cluster, 'certificate-authority', found.origin),
  };
  const owner = context.user === '' ? undefined : first(files, 'user', context.user, (file) => file.users);
  const user = selfContained(owner?.user ?? {}, (owner ?? found).origin, cluster);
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
