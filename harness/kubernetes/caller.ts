import type { IncomingMessage } from 'node:http';
import { Agent, request, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { KubeConfig } from '@kubernetes/client-node';
import { z } from 'zod';
import type { Answer, Decision, Identity } from '../checks/grants.ts';
import { permissionText, permissionTo, type Permission } from '../diagnosis/bindings.ts';
import type { Api } from './api.ts';

export interface KeyPair {
  cert: string;
  key: string;
}

/** Only `administrator` and `impersonate` send the administrator's credentials. */
export type Credentials = 'administrator' | 'anonymous' | { impersonate: Identity } | { token: string } | KeyPair;

/** A request for a resource of version v1. */
export interface Call extends Permission {
  query?: Record<string, string>;
  body?: object;
}

export interface Reply extends Answer {
  body: string;
}

const METHODS: Record<string, string> = { create: 'POST', patch: 'PATCH', delete: 'DELETE' };
const ANSWER_LIMIT_MS = 60_000;
const agent = new Agent({ keepAlive: true, maxSockets: 6 });

export function isServed({ status }: Answer): boolean {
  return status < 300;
}

function messageIn(body: string): string {
  try {
    return z.object({ message: z.string() }).parse(JSON.parse(body)).message;
  } catch {
    return body.trim();
  }
}

function pathOf({ apiGroup, namespace, resource, name, subresource, query }: Call): string {
  const root = apiGroup === '' ? '/api/v1' : `/apis/${apiGroup}/v1`;
  const path = [root, namespace && `namespaces/${namespace}`, resource, name, subresource].filter(Boolean).join('/');
  return query ? `${path}?${new URLSearchParams(query).toString()}` : path;
}

/** Sends single requests as someone, and returns a refusal as data. The client library can do neither. */
export class Caller {
  readonly #api: Api;
  readonly #credentials: Credentials;

  constructor(api: Api, credentials: Credentials) {
    this.#api = api;
    this.#credentials = credentials;
  }

  async call(call: Call): Promise<Reply> {
    const reply = await this.send(METHODS[call.verb] ?? 'GET', pathOf(call), call.body);
    return { ...reply, request: permissionText(call) };
  }

  /** For a request that only arranges or observes: when it is not served, there is nothing to judge. */
  async read<T>(call: Call, schema: z.ZodType<T>): Promise<T> {
    const reply = await this.call(call);
    if (!isServed(reply)) throw new Error(`Could not ${reply.request}: ${reply.status} ${reply.message}`);
    return schema.parse(JSON.parse(reply.body));
  }

  async send(method: string, path: string, content?: object): Promise<Reply> {
    const { server, proxyUrl } = this.#api.config.getCurrentCluster() ?? {};
    if (server === undefined) throw new Error('The kubeconfig names no cluster.');
    const options = await this.#options();
    const outgoing = request(`${server.replace(/\/$/, '')}${path}`, {
      ...options,
      agent: proxyUrl === undefined ? agent : await this.#proxyAgent(),
      method,
      signal: AbortSignal.timeout(ANSWER_LIMIT_MS),
    });
    outgoing.setHeader('User-Agent', 'seatrial');
    outgoing.setHeader('Content-Type', method === 'PATCH' ? 'application/merge-patch+json' : 'application/json');
    const body = content && JSON.stringify(content);
    // Node frames the body of a DELETE only when it is told the length.
    if (body !== undefined) outgoing.setHeader('Content-Length', Buffer.byteLength(body));
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      outgoing.on('response', resolve).on('error', reject).end(body);
    });
    const reply = { request: `${method} ${path}`, status: response.statusCode ?? 0, body: await text(response) };
    return { ...reply, message: reply.status < 300 ? '' : messageIn(reply.body) };
  }

  /** Goes through the kubeconfig's proxy, and holds no credentials. */
  async #proxyAgent(): Promise<RequestOptions['agent']> {
    const { clusters, contexts, currentContext } = this.#api.config;
    const nobody = Object.assign(new KubeConfig(), { clusters, contexts, currentContext });
    const options: RequestOptions = {};
    await nobody.applyToHTTPSOptions(options);
    return options.agent;
  }

  async #options(): Promise<RequestOptions> {
    const credentials = this.#credentials;
    const administrator: RequestOptions = {};
    await this.#api.config.applyToHTTPSOptions(administrator);
    if (credentials === 'administrator') return administrator;
    const { ca, servername, rejectUnauthorized = true } = administrator;
    const trust = { ca, servername, rejectUnauthorized };
    if (credentials === 'anonymous') return trust;
    if ('token' in credentials) return { ...trust, headers: { Authorization: `Bearer ${credentials.token}` } };
    if ('cert' in credentials) return { ...trust, ...credentials };
    const { user, groups } = credentials.impersonate;
    const headers = Object.assign({ 'Impersonate-User': user, 'Impersonate-Group': groups }, administrator.headers);
    return { ...administrator, headers };
  }
}

/** A reply without its body, which may hold a token or a secret. */
export function answerIn({ request, status, message }: Reply): Answer {
  return { request, status, message };
}

const reviewSchema = z.object({ status: z.object({ allowed: z.boolean(), reason: z.string().default('') }) });

/** Asks the authorizers, without making the request. */
export async function decide(api: Api, { user, groups }: Identity, permission: Permission): Promise<Decision> {
  const { verb, apiGroup: group, resource, subresource, namespace, name } = permission;
  const spec = { user, groups, resourceAttributes: { verb, group, resource, subresource, namespace, name } };
  const review = { ...permissionTo('create', 'subjectaccessreviews.authorization.k8s.io'), body: { spec } };
  return (await new Caller(api, 'administrator').read(review, reviewSchema)).status;
}
