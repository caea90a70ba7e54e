import { got, type Response } from 'got';
import { HttpsProxyAgent } from 'hpagent';
import { z } from 'zod';
import { debug } from '../../process/debug-log.ts';
import { messageOf } from '../../process/errors.ts';
import { proxyFor } from '../../process/proxy.ts';
import { limitMs } from '../../process/timeouts.ts';
import { loopbackPort, partsOf } from './references.ts';

const MANIFESTS = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
];
const tokenSchema = z.object({ token: z.string().optional(), access_token: z.string().optional() });
const tagsSchema = z.object({ tags: z.array(z.string()).nullish() });

/** Those of `docker login`, as the value of an Authorization header. */
async function loginFor(host: string): Promise<string | undefined> {
  // Loaded late: it reads Docker's configuration, and most commands ask no registry.
  const { getAuthConfig } = await import('testcontainers/build/container-runtime/index.js');
  const login = await getAuthConfig(host === 'docker.io' ? 'https://index.docker.io/v1/' : host);
  if (!login || !('password' in login)) return undefined;
  return `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}`;
}

/** Asks a registry about one repository, with requests that Docker Hub does not count as pulls. */
export class Repository {
  readonly #host: string;
  readonly #url: string;
  readonly #signal: AbortSignal | undefined;
  #authorization: string | undefined;

  /** Of any image's name. */
  constructor(reference: string, signal?: AbortSignal) {
    const { host, repository } = partsOf(reference);
    const origin = `${loopbackPort(host) ? 'http' : 'https'}://${host === 'docker.io' ? 'registry-1.docker.io' : host}`;
    this.#host = host;
    this.#url = `${origin}/v2/${repository}`;
    this.#signal = signal;
  }

  /** The digest of a tag, or of a digest. Undefined if the registry has no such image. */
  async digestOf(tag: string): Promise<string | undefined> {
    const answer = await this.#ask('HEAD', `${this.#url}/manifests/${tag}`);
    return answer && String(answer.headers['docker-content-digest'] ?? '');
  }

  async tags(): Promise<string[]> {
    const all: string[] = [];
    for (let url: string | undefined = `${this.#url}/tags/list`; url !== undefined;) {
      const answer = await this.#ask('GET', url);
      if (answer === undefined) break;
      all.push(...(tagsSchema.parse(JSON.parse(answer.body)).tags ?? []));
      const next = /<([^>]+)>;\s*rel="next"/.exec(String(answer.headers.link))?.[1];
      // The next page is asked of the same registry, since the request carries its token.
      url = next && `${this.#url}/tags/list${new URL(next, url).search}`;
    }
    return all;
  }

  async #send(method: 'GET' | 'HEAD', url: string, authorization: string | undefined): Promise<Response<string>> {
    const proxy = proxyFor(url);
    const answer = await got(url, {
      method,
      headers: { accept: MANIFESTS.join(), authorization },
      agent: proxy === undefined ? {} : { https: new HttpsProxyAgent({ proxy }) },
      signal: this.#signal,
      timeout: { request: limitMs('engineRequest') },
      retry: { limit: 0 },
      throwHttpErrors: false,
    }).catch((cause: unknown) => {
      this.#signal?.throwIfAborted();
      throw new Error(`${this.#host} does not answer: ${messageOf(cause)}`, { cause });
    });
    debug('request', `${method} ${url}: ${answer.statusCode}`);
    return answer;
  }

  /** Undefined for 404. */
  async #ask(method: 'GET' | 'HEAD', url: string): Promise<Response<string> | undefined> {
    let answer = await this.#send(method, url, this.#authorization);
    if (answer.statusCode === 401) {
      this.#authorization = await this.#answerChallenge(answer.headers['www-authenticate'] ?? '');
      answer = await this.#send(method, url, this.#authorization);
    }
    if (answer.statusCode === 404) return undefined;
    if (answer.statusCode === 200) return answer;
    throw new Error(`${this.#host} answered ${answer.statusCode} ${answer.statusMessage} to ${method} ${url}`);
  }

  async #answerChallenge(challenge: string): Promise<string | undefined> {
    const login = await loginFor(this.#host);
    const fields = [...challenge.matchAll(/(\w+)="([^"]*)"/g)].map(([, name = '', value = '']) => [name, value]);
    const { realm = '', service = '', scope = '' }: Record<string, string> = Object.fromEntries(fields);
    if (!/^bearer /i.test(challenge)) return login;
    const answer = await this.#send('GET', `${realm}?${new URLSearchParams({ service, scope }).toString()}`, login);
    if (answer.statusCode !== 200) throw new Error(`${this.#host} gave no token: ${answer.statusCode} from ${realm}`);
    const { token, access_token: accessToken } = tokenSchema.parse(JSON.parse(answer.body));
    return `Bearer ${token ?? accessToken}`;
  }
}
