import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KeyPair } from '../../harness/sdk/index.ts';

/** What a load balancer does to some requests. `lost answer` passes the request on, and then cuts the connection. */
export type Disturbance = '429' | '502' | '503' | 'reset' | 'lost answer';

export interface Behaviour {
  latencyMs?: number;
  /** Each happens to every nth request. With primes for n, they seldom fall on the same one. */
  every?: Partial<Record<Disturbance, number>>;
  /** Watches are cut after this time. */
  watchesLastMs?: number;
  /** Watches whose path matches stay open and deliver nothing. */
  silentWatches?: RegExp;
}

/** How a request goes on, or the status with which the front end refuses it. */
export type Forwarding = { headers: NodeJS.Dict<string[]>; agent: http.Agent } | number;

interface Options extends Behaviour {
  /** The address of the real API. */
  upstream: string;
  /** With these it ends TLS. */
  tls?: KeyPair;
  forward: (headers: NodeJS.Dict<string[]>) => Forwarding;
}

const DISTURBANCES = ['429', '502', '503', 'reset', 'lost answer'] as const;

/** A reverse proxy on the loopback that misbehaves as real ones do. */
export class FrontEnd implements AsyncDisposable {
  static async start(options: Options): Promise<FrontEnd> {
    const front = new FrontEnd(options);
    await once(front.#server.listen(0, '127.0.0.1'), 'listening');
    return front;
  }

  readonly #options: Options;
  readonly #server: http.Server;
  readonly #counts = new Map<string, number>();

  private constructor(options: Options) {
    this.#options = options;
    const serve = (request: IncomingMessage, response: ServerResponse): void =>
      void this.#serve(request, response).catch(() => response.destroy());
    this.#server = options.tls ? https.createServer(options.tls, serve) : http.createServer(serve);
    this.#server.keepAliveTimeout = 60_000;
  }

  get address(): string {
    const bound = this.#server.address();
    return `${this.#options.tls ? 'https' : 'http'}://127.0.0.1:${typeof bound === 'object' ? bound?.port : ''}`;
  }

  /** Returns how often it has happened. */
  count(what: string): number {
    this.#counts.set(what, (this.#counts.get(what) ?? 0) + 1);
    return this.#counts.get(what) ?? 0;
  }

  /** `The front end counted: request 900, 429 12, cut watch 30.` */
  describe(): string {
    return `The front end counted: ${[...this.#counts].map((pair) => pair.join(' ')).join(', ')}.`;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#server.close().closeAllConnections();
    await once(this.#server, 'close');
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { upstream, forward, latencyMs = 0, every = {}, watchesLastMs, silentWatches } = this.#options;
    const serial = this.count('request');
    const disturbance = DISTURBANCES.find((one) => serial % (every[one] ?? Infinity) === 0);
    await sleep(latencyMs);
    if (disturbance) this.count(disturbance);
    if (disturbance === 'reset') return void request.socket.destroy();
    if (disturbance && disturbance !== 'lost answer') return refuse(request, response, Number(disturbance));
    const { host: _host, connection: _connection, ...received } = request.headersDistinct;
    const forwarding = forward(received);
    if (typeof forwarding === 'number') {
      this.count(String(forwarding));
      return refuse(request, response, forwarding);
    }

    const { url = '', method } = request;
    const onward = (upstream.startsWith('https:') ? https : http).request(upstream + url, { ...forwarding, method });
    // Not for an answer that is lost: the request must take effect.
    if (!disturbance) response.once('close', () => response.writableFinished || onward.destroy());
    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      request.pipe(onward.on('response', resolve).on('error', reject));
    });
    if (disturbance) {
      answer.destroy();
      return void request.socket.destroy();
    }
    response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
    const isWatch = /[?&]watch=true/.test(url);
    if (isWatch && silentWatches?.test(url)) {
      this.count('silent watch');
      return void answer.on('error', () => {}).resume();
    }
    if (isWatch && watchesLastMs !== undefined) {
      const cut = setTimeout(() => this.count('cut watch') && request.socket.destroy(), watchesLastMs);
      response.once('close', () => clearTimeout(cut));
    }
    pipeline(answer, response, () => {});
  }
}

function refuse(request: IncomingMessage, response: ServerResponse, status: number): void {
  request.resume();
  const headers = { 'content-type': 'text/html', ...(status === 429 && { 'retry-after': '1' }) };
  response.writeHead(status, headers).end(`<html><body><h1>${status} ${http.STATUS_CODES[status]}</h1></body></html>`);
}
