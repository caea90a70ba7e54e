import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { KubeConfig, type Cluster, type User } from '@kubernetes/client-node';
import { execa } from 'execa';
import { z } from 'zod';
import { debug, since } from '../../../process/debug-log.ts';
import { limitMs, limitText } from '../../../process/timeouts.ts';

/** What a request proves its sender with. */
export interface Credential {
  authorization?: string | undefined;
  /** Both in PEM form. */
  cert?: string | undefined;
  key?: string | undefined;
}

interface Issued extends Credential {
  expiresAt: number;
}

/** As often as kubectl reads a token's file again. */
const READ_AGAIN_MS = 60_000;

const pluginSchema = z.object({
  command: z.string(),
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  installHint: z.string().optional(),
});

const outputSchema = z.object({
  status: z
    .object({
      token: z.string().optional(),
      clientCertificateData: z.string().optional(),
      clientKeyData: z.string().optional(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine(({ token, clientCertificateData }) => token || clientCertificateData),
});

/** The library runs a plugin once for each request under way, and keeps a credential only if it has an expiry. */
async function runPlugin({ command, args, env, installHint }: z.infer<typeof pluginSchema>): Promise<Issued> {
  const start = performance.now();
  const ran = await execa(command, args ?? [], {
    env: Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
    stdin: 'ignore',
    timeout: limitMs('request'),
    reject: false,
  });
  debug('command', `the credential plugin ${command}: exit code ${ran.exitCode} (${since(start)})`);
  const failure = (why: string): Error => new Error(`the kubeconfig's credential plugin ${command} ${why}`.trim());
  const lastLines = ran.stderr.trim().split('\n').slice(-3).join(' ');
  if (ran.code === 'ENOENT') throw failure(`is not installed. ${installHint ?? ''}`);
  if (ran.timedOut) throw failure(`did not end within ${limitText('request')}. ${lastLines}`);
  if (ran.failed) throw failure(`failed: ${lastLines || (ran.code ?? `exit code ${ran.exitCode}`)}`);
  try {
    const { status } = outputSchema.parse(JSON.parse(ran.stdout));
    return {
      authorization: status.token && `Bearer ${status.token}`,
      cert: status.clientCertificateData,
      key: status.clientKeyData,
      expiresAt: Date.parse(status.expirationTimestamp ?? '') || Infinity,
    };
  } catch {
    throw failure('printed no ExecCredential with a token or a certificate');
  }
}

/** The credential of a kubeconfig's user. All requests share one, until it expires or is refused. */
export class UserCredentials {
  readonly #config = new KubeConfig();
  readonly #plugin: z.infer<typeof pluginSchema> | undefined;
  readonly #tokenFile: string | undefined;
  #issuing: Promise<Issued> | undefined;
  #issued: Issued | undefined;

  constructor(cluster: Cluster, user: User, tokenFile: string | undefined) {
    this.#plugin = pluginSchema.nullish().parse(user.exec) ?? undefined;
    this.#tokenFile = tokenFile;
    this.#config.loadFromClusterAndUser(cluster, { ...user, exec: undefined });
  }

  async current(): Promise<Credential> {
    if (this.#issued && this.#issued.expiresAt > Date.now()) return this.#issued;
    this.#issuing ??= this.#issue()
      .then((issued) => (this.#issued = issued))
      .finally(() => (this.#issuing = undefined));
    return this.#issuing;
  }

  /** The next request gets a new one, unless another request has seen to that already. */
  refused(credential: Credential | undefined): void {
    if (this.#issued === credential) this.#issued = undefined;
  }

  async #issue(): Promise<Issued> {
    const options: RequestOptions & { headers?: Record<string, string> } = {};
    await this.#config.applyToHTTPSOptions(options);
    const basic = options.auth ? `Basic ${Buffer.from(options.auth).toString('base64')}` : undefined;
    const inFile = this.#tokenFile && `Bearer ${(await readFile(this.#tokenFile, 'utf8')).trim()}`;
    const text = (pem: unknown): string | undefined => (Buffer.isBuffer(pem) ? pem.toString() : undefined);
    const stored = {
      authorization: inFile ?? options.headers?.['Authorization'] ?? basic,
      cert: text(options.cert),
      key: text(options.key),
      expiresAt: Date.now() + READ_AGAIN_MS,
    };
    // As in kubectl, a plugin is run only for a user who has nothing else.
    return this.#plugin && !stored.authorization && !stored.cert ? runPlugin(this.#plugin) : stored;
  }
}
