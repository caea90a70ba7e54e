// For tests: a registry that answers as Docker Hub does, for any host's name, and records what it is asked.
import { createHash, KeyObject, webcrypto } from 'node:crypto';
import { once } from 'node:events';
import { createServer as createProxy, type IncomingMessage } from 'node:http';
import { createServer } from 'node:https';
import type { Duplex } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { BasicConstraintsExtension, SubjectAlternativeNameExtension, X509CertificateGenerator } from '@peculiar/x509';

export const HOSTS = ['registry-1.docker.io', 'auth.docker.io', 'registry.k8s.io'];
const OCI = 'application/vnd.oci.image';
const TAGS_ON_A_PAGE = 3;

interface Content {
  mediaType: string;
  bytes: Buffer;
}
type Answer = [status: number, body?: Buffer | object, headers?: Record<string, string>];

const digestOf = (bytes: Buffer): string => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
const refusal = (status: number, code: string, message: string): Answer => [status, { errors: [{ code, message }] }];

async function certificate(): Promise<{ cert: string; key: string }> {
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const names = new SubjectAlternativeNameExtension(HOSTS.map((value) => ({ type: 'dns', value })));
  const extensions = [names, new BasicConstraintsExtension(true)];
  const made = await X509CertificateGenerator.createSelfSigned({
    name: 'CN=hub',
    keys,
    signingAlgorithm: algorithm,
    extensions,
  });
  return {
    cert: made.toString('pem'),
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}

export class DockerHub {
  /** `GET rancher/k3s/manifests/v1.37.2-k3s1`, for each request that had a token. */
  readonly requests: string[] = [];
  /** The digests of the manifests that are for another platform. */
  readonly foreign = new Set<string>();
  /** The status with which it refuses every manifest. As on Docker Hub, the rate limit spares HEAD. */
  trouble: 429 | 503 | undefined;
  readonly #contents = new Map<string, Content>();
  readonly #tags = new Map<string, Map<string, string>>();

  #store(mediaType: string, content: Buffer | object): { mediaType: string; digest: string; size: number } {
    const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    this.#contents.set(digestOf(bytes), { mediaType, bytes });
    return { mediaType, digest: digestOf(bytes), size: bytes.length };
  }

  /** Publishes tar files as the layers of an image for several platforms, and returns the digest of its index. */
  publish(repository: string, tag: string, layers: Buffer[], config: object, ours: string): string {
    const rootfs = { type: 'layers', diff_ids: layers.map(digestOf) };
    const stored = layers.map((layer) => this.#store(`${OCI}.layer.v1.tar+gzip`, gzipSync(layer, { level: 1 })));
    const manifests = ['amd64', 'arm64', 'ppc64le', 's390x'].map((architecture) => {
      const platform = { architecture, os: 'linux' };
      const described = this.#store(`${OCI}.config.v1+json`, {
        ...platform,
        config,
        rootfs,
        author: `${repository}:${tag}`,
      });
      const mediaType = `${OCI}.manifest.v1+json`;
      const manifest = this.#store(mediaType, { schemaVersion: 2, mediaType, config: described, layers: stored });
      if (architecture !== ours) this.foreign.add(manifest.digest);
      return { ...manifest, platform };
    });
    const mediaType = `${OCI}.index.v1+json`;
    const { digest } = this.#store(mediaType, { schemaVersion: 2, mediaType, manifests });
    this.#tags.set(repository, (this.#tags.get(repository) ?? new Map<string, string>()).set(tag, digest));
    return digest;
  }

  #answer({ method, url = '', headers }: IncomingMessage): Answer {
    const { pathname, searchParams } = new URL(url, 'https://hub');
    if (pathname === '/token') return [200, { token: searchParams.get('scope') ?? '' }];
    const [, repository, kind, name = ''] = /^\/v2\/(.+)\/(manifests|blobs|tags)\/(.+)$/.exec(pathname) ?? [];
    const scope = `repository:${repository}:pull`;
    if (repository === undefined || headers.authorization !== `Bearer ${scope}`) {
      const challenge = `Bearer realm="https://auth.docker.io/token",service="registry.docker.io"`;
      return [401, {}, { 'www-authenticate': repository ? `${challenge},scope="${scope}"` : challenge }];
    }
    this.requests.push(`${method} ${repository}/${kind}/${name}`);
    const tags = this.#tags.get(repository) ?? new Map<string, string>();
    if (kind === 'tags') {
      const rest = [...tags.keys()].toSorted().filter((tag) => tag > (searchParams.get('last') ?? ''));
      const page = rest.slice(0, TAGS_ON_A_PAGE);
      const link = `<${pathname}?last=${page.at(-1)}>; rel="next"`;
      return [200, { tags: page }, rest.length > page.length ? { link } : {}];
    }
    if (this.trouble === 503) return refusal(503, 'UNAVAILABLE', 'service unavailable');
    if (this.trouble === 429 && method === 'GET')
      return refusal(429, 'TOOMANYREQUESTS', 'You have reached your pull rate limit.');
    const digest = tags.get(name) ?? name;
    const content = this.#contents.get(digest);
    if (content === undefined) return refusal(404, 'MANIFEST_UNKNOWN', 'manifest unknown');
    return [200, content.bytes, { 'content-type': content.mediaType, 'docker-content-digest': digest }];
  }

  /** `accept` takes a connection to any of the hosts. `proxy` leads there too, and nowhere else. */
  async serve(): Promise<{ ca: string; proxy: string; accept: (socket: Duplex) => void; close: () => void }> {
    const pair = await certificate();
    const server = createServer(pair, (request, response) => {
      const [status, body = {}, headers] = this.#answer(request);
      const bytes = Buffer.isBuffer(body) ? body : Buffer.from(JSON.stringify(body));
      response.writeHead(status, { 'content-type': 'application/json', 'content-length': bytes.length, ...headers });
      response.end(bytes);
    });
    const accept = (socket: Duplex): void => void server.emit('connection', socket);
    const proxy = createProxy().on('connect', (_request, socket) => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      accept(socket);
    });
    await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
    const address = proxy.address();
    const port = typeof address === 'object' ? address?.port : undefined;
    return { ca: pair.cert, proxy: `http://127.0.0.1:${port}`, accept, close: () => proxy.close() };
  }
}
