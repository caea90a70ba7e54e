import { once } from 'node:events';
import { request, type RequestOptions } from 'node:https';
import type { X509Certificate } from 'node:crypto';
import { TLSSocket, type ConnectionOptions } from 'node:tls';
import { notYet, type Fixtures, type NotYet } from '../../../harness/sdk/index.ts';

async function accessTo(fixtures: Fixtures): Promise<{ url: string; options: RequestOptions }> {
  if (fixtures.cluster.platform === 'nomad') {
    const { address, tls } = fixtures.nomad.config;
    return { url: `${address}/v1/status/leader`, options: { ...tls, agent: false } };
  }
  const { config } = fixtures.kube;
  const url = `${config.getCurrentCluster()?.server}/version`;
  const options: RequestOptions = {};
  if (url.startsWith('https:')) await config.applyToHTTPSOptions(options);
  return { url, options };
}

async function shownCertificate(fixtures: Fixtures, tls: ConnectionOptions = {}): Promise<X509Certificate | undefined> {
  const { url, options } = await accessTo(fixtures);
  if (!url.startsWith('https:')) return undefined;
  const asking = request(url, { ...options, ...tls, signal: AbortSignal.timeout(fixtures.timeouts.request) }).end();
  try {
    await once(asking, 'response');
    return asking.socket instanceof TLSSocket ? asking.socket.getPeerX509Certificate() : undefined;
  } finally {
    asking.destroy();
  }
}

/** The certificate that the cluster's address shows to a new connection. Undefined where it has no TLS. */
export async function apiCertificate(fixtures: Fixtures): Promise<X509Certificate | undefined> {
  // A front end may drop a connection.
  const look = (): Promise<{ certificate: X509Certificate | undefined } | NotYet> =>
    shownCertificate(fixtures).then(
      (certificate) => ({ certificate }),
      (error: unknown) => notYet(String(error)),
    );
  return (await fixtures.waitFor('the API to show its certificate', look, { limit: 'request' })).certificate;
}

/** Whether it is the cluster's own, and not that of a front end. */
export function isOfTheControlPlane({ subjectAltName = '' }: X509Certificate): boolean {
  return /DNS:(kubernetes\.default|(server|client)\.[^,]+\.nomad)\b/.test(subjectAltName);
}

/** A server that accepts the offer of HTTP/2 does not answer our request, which is HTTP/1.1. */
export async function declinesHttp2(fixtures: Fixtures): Promise<boolean> {
  const certificate = await shownCertificate(fixtures, { ALPNProtocols: ['h2', 'http/1.1'] }).catch(() => undefined);
  return certificate !== undefined && isOfTheControlPlane(certificate);
}
