import { X509Certificate } from 'node:crypto';
import { Duplex, PassThrough } from 'node:stream';
import { connect, type DetailedPeerCertificate } from 'node:tls';
import { PortForward } from '@kubernetes/client-node';
import { z } from 'zod';
import { debug } from '../../../process/debug-log.ts';
import { within } from '../../../process/waiting.ts';
import type { StepResult } from '../../../sdk/probe.ts';
import type { Transport } from './transport.ts';

interface Pod {
  namespace: string;
  name: string;
}

const IN_TRANSIT = /response: (429|50[234])|ECONNRESET|EPIPE|socket hang up/;
const MOST_SENDINGS = 4;

/** The library rejects with a WebSocket's event, which is no Error. */
const failureSchema = z.object({ message: z.string() });

function pemOf(leaf: DetailedPeerCertificate): string {
  // A root is its own issuer.
  const chain = new Set([leaf]);
  for (const { issuerCertificate } of chain) if (issuerCertificate) chain.add(issuerCertificate);
  return [...chain].map(({ raw }) => new X509Certificate(raw).toString()).join('');
}

async function shakeHands(transport: Transport, { namespace, name }: Pod, port: number): Promise<string> {
  const [received, errors, sent] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const forward = new PortForward(transport.webSocketConfig());
  const webSocket = await forward.portForward(namespace, name, [port], received, errors, sent);
  if (typeof webSocket === 'function') throw new Error('The library opened no WebSocket.');
  const socket = connect({ socket: Duplex.from({ readable: received, writable: sent }), rejectUnauthorized: false });
  // The library writes whatever still arrives after the end.
  for (const stream of [received, sent]) stream.on('error', () => {});
  const handshake = new Promise<string>((resolve, reject) => {
    socket.on('secureConnect', () => resolve(pemOf(socket.getPeerCertificate(true)))).on('error', reject);
    errors.on('data', (words: Buffer) => reject(new Error(words.toString())));
    webSocket.on('close', () => reject(new Error('the port-forward ended before the handshake')));
  });
  try {
    return await within(`a TLS handshake on port ${port}`, { limit: 'kubelet' }, handshake);
  } finally {
    socket.destroy();
    webSocket.terminate();
  }
}

/** The certificates that a port of the pod presents, as PEM, or why they could not be had. It sends no request there. */
export async function certificatesThroughPod(transport: Transport, pod: Pod, port: number): Promise<StepResult> {
  for (let sendings = 1; ; sendings++) {
    try {
      return { content: await shakeHands(transport, pod, port) };
    } catch (thrown) {
      const error = failureSchema.safeParse(thrown).data?.message ?? String(thrown);
      debug('request', `port-forward to ${pod.namespace}/${pod.name}:${port}: ${error}`);
      if (sendings === MOST_SENDINGS || !IN_TRANSIT.test(error)) return { error };
    }
  }
}
