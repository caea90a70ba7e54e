import http from 'node:http';
import https from 'node:https';
import { text as textOf } from 'node:stream/consumers';
import pLimit from 'p-limit';
import type { NomadConnection } from './connection.ts';

export type Endpoint = Pick<NomadConnection, 'address' | 'token' | 'namespace' | 'region' | 'tls'>;

export interface Request {
  method: 'GET' | 'PUT' | 'DELETE';
  /** Below /v1. */
  path: string;
  query?: Record<string, string>;
  body?: unknown;
}

export interface Answer {
  status: number;
  text: string;
}

const ANSWER_WITHIN_MS = 150_000;
/** Shorter than a proxy keeps an idle connection. */
const IDLE_MS = 4000;

function addressOf({ path, query }: Request): string {
  const search = new URLSearchParams(query).toString();
  return `/v1/${path}${search === '' ? '' : `?${search}`}`;
}

export function describeAnswer(request: Request, { status, text }: Answer): string {
  return `${request.method} ${addressOf(request)}: ${status} ${text.slice(0, 500)}`.trim();
}

/** A refusal that passed through another agent arrives as a 500. */
export function isDenial({ status, text }: Answer): boolean {
  return status === 403 || (status === 500 && text.includes('Permission denied'));
}

/** Without the password that an address may hold. */
export function shownAddress(address: string): string {
  const { origin, pathname } = new URL(address);
  return origin + pathname.replace(/\/$/, '');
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
    const options = { keepAlive: true, timeout: IDLE_MS };
    const secure = new URL(endpoint.address).protocol === 'https:';
    this.#connections = secure ? new https.Agent({ ...options, ...endpoint.tls }) : new http.Agent(options);
  }

  /** Returns any answer. An empty token is an anonymous request. */
  send(request: Request, token = this.#endpoint.token, signal?: AbortSignal): Promise<Answer> {
    const { address, region } = this.#endpoint;
    const query = { namespace: this.namespace, ...(region !== undefined && { region }), ...request.query };
    const url = new URL(address + addressOf({ ...request, query }));
    return this.#limit(async () => {
      const options = {
        method: request.method,
        headers: token === '' ? {} : { 'X-Nomad-Token': token },
        agent: this.#connections,
        signal: signal ?? AbortSignal.timeout(ANSWER_WITHIN_MS),
      };
      try {
        const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
          const sent = (url.protocol === 'https:' ? https : http).request(url, options, resolve);
          sent.on('error', reject).end(request.body === undefined ? undefined : JSON.stringify(request.body));
        });
        return { status: response.statusCode ?? 0, text: await textOf(response) };
      } catch (error) {
        const cause = error instanceof AggregateError ? error.errors.join('; ') : error;
        const why = String(cause instanceof Error ? (cause.cause ?? cause) : cause).trim();
        const asked = `${request.method} ${shownAddress(address)}${addressOf(request)}`;
        throw new Error(`Nomad did not answer ${asked}: ${why}`, { cause: error });
      }
    });
  }
}
