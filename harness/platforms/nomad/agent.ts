import http from 'node:http';
import https from 'node:https';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import pLimit from 'p-limit';
import { NoAnswer, send, type Access } from '../../process/http.ts';
import { isWebPage, plainWords, type HttpResponse } from '../../process/http-response.ts';
import { proxyFor } from '../../process/proxy.ts';
import type { NomadConnection } from '../../sdk/connection.ts';
import { addressOf, DENIAL, type Answer, type Request } from './request.ts';

export type Endpoint = Pick<NomadConnection, 'address' | 'token' | 'namespace' | 'region' | 'tls'>;

/** Shorter than a proxy keeps an idle connection. */
const IDLE_MS = 4000;
/** What an agent says during an election, or while its connection to a server or a client is being made again. */
const NO_SERVER =
  /No cluster leader|leadership (lost|transfer)|not the leader|Not ready to serve|No path to node|no servers|failed to get conn|rpc error: (EOF|stream closed|session shutdown)/i;

export function isServerUnavailable(text: string): boolean {
  return NO_SERVER.test(text);
}

/** Nomad's errors are plain text that names a cause, and it has no use for these statuses. */
function isFromProxy(response: HttpResponse): boolean {
  const { status, text } = response;
  if (status === 200) return false;
  if (isWebPage(response) || (status >= 300 && status < 400) || [401, 407, 502, 503, 504].includes(status)) return true;
  if (status === 403) return !DENIAL.test(text) && !text.includes('scheduler configuration');
  return status === 500 && ['', http.STATUS_CODES[500]].includes(text.trim());
}

function isTransient(response: HttpResponse): boolean {
  return response.status === 500 && (isFromProxy(response) || isServerUnavailable(response.text));
}

/** Without the password that an address may hold. */
export function shownAddress(address: string): string {
  const { origin, pathname } = new URL(address);
  return origin + pathname.replace(/\/$/, '');
}

function connectionsTo({ address, tls }: Endpoint): http.Agent {
  const secure = new URL(address).protocol === 'https:';
  const proxy = proxyFor(address);
  if (proxy !== undefined) {
    const options = { keepAlive: true, proxy };
    return secure ? new HttpsProxyAgent({ ...options, ...tls }) : new HttpProxyAgent(options);
  }
  const options = { keepAlive: true, timeout: IDLE_MS };
  return secure ? new https.Agent({ ...options, ...tls }) : new http.Agent(options);
}

/** The HTTP API of one agent. It follows no redirect, so the token goes nowhere else. */
export class NomadAgent {
  /** Where the checks' jobs and volumes are. */
  readonly namespace: string;
  readonly #endpoint: Endpoint;
  readonly #connections: http.Agent;
  // An agent takes 100 connections from one address, and other runs may come from this one.
  readonly #limit = pLimit(24);

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.namespace = endpoint.namespace ?? 'default';
    this.#connections = connectionsTo(endpoint);
  }

  /** Returns any answer of the API. An empty token is an anonymous request. */
  async send(request: Request, token = this.#endpoint.token, signal?: AbortSignal): Promise<Answer> {
    const { address, region } = this.#endpoint;
    const { method, limit = 'nomadRequest', repeatable = true } = request;
    const query = { namespace: this.namespace, ...(region !== undefined && { region }), ...request.query };
    const url = address + addressOf({ ...request, query });
    const body = request.body === undefined ? undefined : JSON.stringify(request.body);
    const unanswered = `Nomad did not answer ${method} ${shownAddress(address)}${addressOf(request)}`;
    let copies = 0;
    const access = (): Access => {
      copies++;
      return {
        agent: this.#connections,
        headers: { ...request.headers, ...(token !== '' && { 'x-nomad-token': token }) },
      };
    };

    const response = await this.#limit(() =>
      send({ method, url, body, access, limit, repeatable, isTransient, signal }),
    ).catch((cause: unknown) => {
      signal?.throwIfAborted();
      throw cause instanceof NoAnswer ? new Error(`${unanswered}: ${cause.message}`, { cause }) : cause;
    });

    const { status, text } = response;
    if (status === 200 && isWebPage(response)) throw new Error(`${unanswered}: ${plainWords(response)}.`);
    const fromProxy = isFromProxy(response);
    return { status, text: status === 200 ? text : plainWords(response), resent: copies > 1, fromProxy };
  }
}
