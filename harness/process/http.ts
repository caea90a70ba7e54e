import type { Agent } from 'node:http';
import got, { RequestError, TimeoutError, type OptionsInit, type Request, type RetryObject } from 'got';
import { debug, since } from './debug-log.ts';
import type { HttpResponse } from './http-response.ts';
import { limitMs, limitText, type TimeoutName } from './timeouts.ts';

export type HttpMethod = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

/** How to reach a server, and as whom. */
export interface Access {
  agent: Agent;
  headers: Record<string, string | string[]>;
}

export interface HttpRequest {
  method: HttpMethod;
  url: string;
  body?: string | undefined;
  /** Asked before each sending, since credentials may expire between two. */
  access: () => Access | Promise<Access>;
  limit: TimeoutName;
  /** Whether it does no harm when it arrives twice. Any request is sent again if it certainly had no effect. */
  repeatable: boolean;
  /** The server's own ways to say "try again", beside 429, 502, 503 and 504. */
  isTransient?: (response: HttpResponse) => boolean;
  /** Called at a 401. With it, the request is sent again. */
  onUnauthorized?: () => void;
  signal?: AbortSignal | undefined;
}

/** A request got no answer. The message is the reason alone, and `code` is the system's. */
export class NoAnswer extends Error {
  override readonly name = 'NoAnswer';
  readonly code: string;

  constructor(reason: string, code: string) {
    super(reason);
    this.code = code;
  }
}

/** As in client-go. */
const MOST_RESENDS = 10;
/** For what seldom ends by itself, so that a wrong address or token is reported at once. */
const FEW_RESENDS = 3;
const NEVER_SENT = ['ECONNREFUSED', 'EAI_AGAIN', 'ENETUNREACH', 'EHOSTUNREACH'];
const CUT_OFF = ['ECONNRESET', 'EPIPE', 'ECONNABORTED', 'ERR_STREAM_PREMATURE_CLOSE'];
const GATEWAY = [502, 503, 504];

function responseOf({ response }: RequestError): HttpResponse | undefined {
  // An answer that was cut off is none.
  if (!response?.complete) return undefined;
  return { status: response.statusCode, headers: response.headers, text: String(response.body) };
}

/** How often a request may be sent again after this kind of trouble. */
function resendsAfter(request: HttpRequest, error: RequestError): number {
  const { repeatable, isTransient, onUnauthorized } = request;
  const response = responseOf(error);
  if (!response) {
    if (NEVER_SENT.includes(error.code)) return FEW_RESENDS;
    if (!repeatable) return 0;
    return error instanceof TimeoutError ? 1 : CUT_OFF.includes(error.code) ? MOST_RESENDS : 0;
  }
  const { status, headers } = response;
  if (status === 401) return onUnauthorized ? FEW_RESENDS : 0;
  if (status === 429 || (status >= 500 && 'retry-after' in headers)) return MOST_RESENDS;
  return repeatable && (GATEWAY.includes(status) || isTransient?.(response)) ? MOST_RESENDS : 0;
}

function optionsOf({ method, body, access, signal }: Omit<HttpRequest, 'limit' | 'repeatable'>): OptionsInit {
  return {
    method,
    body,
    signal,
    headers: { 'user-agent': 'seatrial' },
    // Credentials go to no other address.
    followRedirect: false,
    throwHttpErrors: true,
    hooks: {
      beforeRequest: [
        async (options) => {
          const { agent, headers } = await access();
          Object.assign(options.headers, headers);
          // An agent for a SOCKS proxy serves both protocols, and is no https.Agent.
          Object.assign(options.agent, { http: agent, https: agent });
        },
      ],
    },
  };
}

function pathOf(url: string): string {
  const { pathname, search } = new URL(url);
  return pathname + search;
}

function reasonOf(error: RequestError, limit: TimeoutName): string {
  if (error instanceof TimeoutError) return `no answer within ${limitText(limit)}`;
  const { cause } = error;
  return (cause instanceof AggregateError ? cause.errors.join('; ') : error.message).trim();
}

/** Returns any answer. A request that fails in transit is sent again, after as long as the server asks for. */
export async function send(request: HttpRequest): Promise<HttpResponse> {
  const { method, url, limit } = request;
  const start = performance.now();
  const log = (text: string): void => debug('request', `${method} ${pathOf(url)}: ${text} (${since(start)})`);
  const resent = new Map<number, number>();

  function calculateDelay({ error, retryAfter, attemptCount }: RetryObject): number {
    const most = resendsAfter(request, error);
    const count = resent.get(most) ?? 0;
    if (count >= most) return 0;
    resent.set(most, count + 1);
    const status = responseOf(error)?.status;
    if (status === 401) request.onUnauthorized?.();
    const delay = Math.min(retryAfter || Math.min(50 * 2 ** attemptCount, 1000), limitMs(limit));
    log(`${status ?? reasonOf(error, limit)}, sending it again in ${delay} ms`);
    return delay;
  }

  try {
    const retry = { calculateDelay };
    const { statusCode, headers, body } = await got(url, {
      ...optionsOf(request),
      isStream: false,
      resolveBodyOnly: false,
      responseType: 'text',
      throwHttpErrors: false,
      timeout: { request: limitMs(limit) },
      retry,
    });
    log(String(statusCode));
    return { status: statusCode, headers, text: body };
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    log(reasonOf(error, limit));
    throw new NoAnswer(reasonOf(error, limit), error.code);
  }
}

/** The body of an answer that lasts, such as a watch. It is not sent again, and any status but 2xx is an error. */
export function stream(request: Pick<HttpRequest, 'url' | 'access' | 'signal'>): Request {
  return got.stream(request.url, { ...optionsOf({ ...request, method: 'GET' }), isStream: true });
}
