/** Should a node ever try to pull one of these, it asks nobody but itself. */
export const ownRepository = 'localhost/seatrial';

export function ownReference(name: string, tag: string): string {
  return `${ownRepository}/${name}:${tag}`;
}

export function isOwn(reference: string): boolean {
  return reference.startsWith(`${ownRepository}/`);
}

/** The name in the cache of one of seatrial's own images. */
export function ownArchiveName(reference: string): string {
  return `${reference.slice(ownRepository.length + 1).replace(':', '-')}.tar`;
}

/** Docker's rule: a first part is a host if it has a dot or a port, or is localhost. */
function split(reference: string): { host: string; path: string } {
  const [, host = 'docker.io', path = ''] = /^(?:(localhost|[^/]*[.:][^/]*)\/)?(.*)$/s.exec(reference) ?? [];
  return { host, path: host === 'docker.io' && !path.includes('/') ? `library/${path}` : path };
}

/** `tag` is the digest, where the name has one. */
export function partsOf(reference: string): { host: string; repository: string; tag: string } {
  const { host, path } = split(reference);
  const [, repository = path, tag = 'latest', digest] = /^([^:@]*)(?::([^@]*))?(?:@(.*))?$/s.exec(path) ?? [];
  return { host, repository, tag: digest ?? tag };
}

/** With its host spelled out. Podman refuses a short name. */
export function qualified(reference: string): string {
  const { host, path } = split(reference);
  return `${host}/${path}`;
}

export function withoutDigest(reference: string): string {
  return reference.replace(/@.*/s, '');
}

/** Where a mirror has an image: under the same path, with the mirror in place of the host. */
export function inRegistry(registry: string, reference: string): string {
  return `${registry}/${split(reference).path}`;
}

/** The port, if the registry is on this machine's loopback and names one. */
export function loopbackPort(registry: string): number | undefined {
  const port = Number(/^(?:localhost|127\.0\.0\.1):(\d+)(?:\/|$)/.exec(registry)?.[1]);
  return port > 0 && port < 65_536 ? port : undefined;
}
