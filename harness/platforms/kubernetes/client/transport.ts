import { readFileSync } from 'node:fs';
import { Agent } from 'node:http';
import type { RequestOptions } from 'node:https';
import { KubeConfig, type Cluster } from '@kubernetes/client-node';
import { HTTPError, type Request } from 'got';
import pLimit from 'p-limit';
import { parse } from 'yaml';
import { z } from 'zod';
import type { Identity } from '../access/bindings.ts';
import { NoAnswer, send, stream, type Access, type HttpMethod } from '../../../process/http.ts';
import type { HttpResponse } from '../../../process/http-response.ts';
import { proxyFor } from '../../../process/proxy.ts';
import { limitMs } from '../../../process/timeouts.ts';
import { UserCredentials, type Credential } from './credentials.ts';

export interface KeyPair {
  cert: string;
  key: string;
}

/** Only `administrator` and `impersonate` send the kubeconfig's credentials. */
export type Credentials = 'administrator' | 'anonymous' | { impersonate: Identity } | { token: string } | KeyPair;

interface ApiRequest {
  method: HttpMethod;
  /** With its query. */
  path: string;
  headers?: Record<string, string>;
  body?: string | undefined;
}

type ApiResponse = HttpResponse & { wasResent: boolean };

export function jsonRequest(method: HttpMethod, path: string, content?: object, patch = 'merge'): ApiRequest {
  const type = method === 'PATCH' ? `application/${patch}-patch+json` : 'application/json';
  const headers = { accept: 'application/json, */*', 'content-type': type };
  return { method, path, headers, body: content && JSON.stringify(content) };
}

/** The keys of a user that the library does not read. */
const userSchema = z.object({
  as: z.string().optional(),
  'as-uid': z.string().optional(),
  'as-groups': z.array(z.string()).nullish(),
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
  tokenFile: z.string().optional(),
});
const fileSchema = z.object({ users: z.array(z.object({ name: z.string(), user: userSchema.nullish() })).nullish() });

function impersonationOf(user: z.infer<typeof userSchema>): Access['headers'] {
  if (!user.as) return {};
  const extras = Object.entries(user['as-user-extra'] ?? {});
  return {
    'impersonate-user': user.as,
    ...(user['as-uid'] && { 'impersonate-uid': user['as-uid'] }),
    ...(user['as-groups']?.length && { 'impersonate-group': user['as-groups'] }),
    ...Object.fromEntries(extras.map(([key, values]) => [`impersonate-extra-${encodeURIComponent(key)}`, values])),
  };
}

/** etcd between two leaders, and two requests that charge one quota at the same moment. */
function isTransient({ status, text }: HttpResponse): boolean {
  return (status === 500 && text.includes('etcdserver: ')) || (status === 409 && text.includes('on resourcequotas'));
}

const IDLE_CONNECTION_MS = 15_000;
const REQUESTS_AT_ONCE = 32;

/** Every request to one cluster's API goes through this. */
export class Transport {
  static readonly #byKubeconfig = new Map<string, Transport>();

  /** One for each kubeconfig, so that a process shares its credentials and connections. */
  static of(kubeconfig: string): Transport {
    const transport = this.#byKubeconfig.get(kubeconfig) ?? new Transport(kubeconfig);
    this.#byKubeconfig.set(kubeconfig, transport);
    return transport;
  }

  readonly server: string;
  /** That of the kubeconfig's context. */
  readonly namespace: string;
  readonly #cluster: Cluster;
  readonly #user: UserCredentials;
  readonly #impersonation: Access['headers'];
  /** By client certificate. */
  readonly #agents = new Map<string | undefined, Promise<Agent>>();
  readonly #limit = pLimit(REQUESTS_AT_ONCE);

  private constructor(kubeconfig: string) {
    const config = new KubeConfig();
    config.loadFromFile(kubeconfig);
    const cluster = config.getCurrentCluster();
    if (!cluster) throw new Error(`The kubeconfig ${kubeconfig} names no cluster.`);
    const user = config.getCurrentUser() ?? { name: '' };
    const { users } = fileSchema.parse(parse(readFileSync(kubeconfig, 'utf8')));
    const more = users?.find(({ name }) => name === user.name)?.user ?? {};
    const isPlain = cluster.server.startsWith('http:');

    this.server = cluster.server;
    this.namespace = config.getContextObject(config.getCurrentContext())?.namespace ?? 'default';
    // The library takes an http:// address only with skipTLSVerify.
    const skipTLSVerify = cluster.skipTLSVerify || isPlain;
    this.#cluster = { ...cluster, skipTLSVerify, proxyUrl: cluster.proxyUrl || proxyFor(cluster.server) };
    // kubectl sends no credentials without TLS. A kubeconfig that waives TLS in so many words has asked for it.
    const isNobody = isPlain && !cluster.skipTLSVerify;
    this.#user = new UserCredentials(
      this.#cluster,
      isNobody ? { name: '' } : user,
      isNobody ? undefined : more.tokenFile,
    );
    this.#impersonation = impersonationOf(more);
  }

  /**
   * Returns any answer. Every request is sent again after trouble in transit: all that seatrial creates has a name, so a
   * creation that arrives twice is answered with 409. `wasResent` tells that this may be such an answer.
   */
  async send({ method, path, headers, body }: ApiRequest, as: Credentials = 'administrator'): Promise<ApiResponse> {
    const sender = this.#sender(as, headers);
    let sendings = 0;
    const access = (): Promise<Access> => (sendings++, sender.access());
    const request = { method, url: this.server + path, body, ...sender, access, isTransient };
    const response = await this.#limit(() => send({ ...request, limit: 'request', repeatable: true })).catch(
      (cause: unknown) => {
        if (!(cause instanceof NoAnswer)) throw cause;
        const proxy = this.#cluster.proxyUrl && ` through the proxy ${new URL(this.#cluster.proxyUrl).host}`;
        const why = cause.message.replace(/\.$/, '');
        throw new Error(`Could not reach ${this.server}${proxy ?? ''} for ${method} ${path}: ${why}.`, { cause });
      },
    );
    return { ...response, wasResent: sendings > 1 };
  }

  /** The body of a watch. */
  stream(path: string, signal: AbortSignal): Request {
    const { access, onUnauthorized } = this.#sender('administrator');
    return stream({ url: this.server + path, access, signal }).on('error', (error: unknown) => {
      if (error instanceof HTTPError && error.response.statusCode === 401) onUnauthorized?.();
    });
  }

  /** For the library's WebSocket clients: the administrator's way in, with the same proxy, credentials and impersonation. */
  webSocketConfig(): KubeConfig {
    const config = new KubeConfig();
    config.loadFromClusterAndUser(this.#cluster, { name: '' });
    config.applyToHTTPSOptions = async (options) => {
      Object.assign(options, await this.#sender('administrator').access(), { handshakeTimeout: limitMs('request') });
    };
    return config;
  }

  #sender(as: Credentials, headers = {}): { access: () => Promise<Access>; onUnauthorized?: () => void } {
    const accessWith = async (credential: Credential, more = {}): Promise<Access> => ({
      agent: await this.#agentFor(credential),
      headers: { ...headers, ...more, ...(credential.authorization && { authorization: credential.authorization }) },
    });
    if (as === 'anonymous') return { access: () => accessWith({}) };
    if (as !== 'administrator' && !('impersonate' in as)) {
      return { access: () => accessWith('token' in as ? { authorization: `Bearer ${as.token}` } : as) };
    }
    // Whom the kubeconfig's own `as` names is replaced: a request has room for one such user.
    const impersonation =
      as === 'administrator'
        ? this.#impersonation
        : impersonationOf({ as: as.impersonate.user, 'as-groups': as.impersonate.groups });
    let sent: Credential | undefined;
    return {
      access: async () => accessWith((sent = await this.#user.current()), impersonation),
      onUnauthorized: () => this.#user.refused(sent),
    };
  }

  #agentFor({ cert, key }: Credential): Promise<Agent> {
    const agent = this.#agents.get(cert) ?? this.#newAgent(cert, key);
    this.#agents.set(cert, agent);
    return agent;
  }

  /** The library knows the authorities and the kinds of proxy. Its agents only do not keep their connections. */
  async #newAgent(cert = '', key = ''): Promise<Agent> {
    const config = new KubeConfig();
    config.loadFromClusterAndUser(this.#cluster, { name: '', certData: btoa(cert), keyData: btoa(key) });
    const options: RequestOptions = { timeout: IDLE_CONNECTION_MS };
    await config.applyToHTTPSOptions(options);
    if (!(options.agent instanceof Agent)) throw new Error(`No connection can be made to ${this.server}.`);
    return Object.assign(options.agent, { keepAlive: true });
  }
}
