import { z } from 'zod';
import type { Reply, StepResult } from '../../../harness/sdk/index.ts';

/** What a TLS handshake with a kubelet showed. */
export interface Handshake {
  /** `rejected`: it has a certificate that the API server does not accept. */
  outcome: 'completed' | 'no certificate' | 'rejected' | 'unknown';
  message: string;
  /** Its serverTLSBootstrap, where its settings could be read. */
  asksTheCluster?: boolean | undefined;
}

/** The alert of a Go server that has no certificate to show, in Go's words and in OpenSSL's. */
const NO_CERTIFICATE = /remote error: tls: internal error|alert internal error/;

const configzSchema = z.object({ kubeletconfig: z.object({ serverTLSBootstrap: z.boolean().default(false) }) });

/** Reads the API server's answer to a request for a kubelet's configz. */
export function relayedHandshake({ status, body, message }: Reply): Handshake {
  if (status === 200) {
    const asksTheCluster = configzSchema.parse(JSON.parse(body)).kubeletconfig.serverTLSBootstrap;
    return { outcome: 'completed', message, asksTheCluster };
  }
  // A kubelet that refuses the request has shaken hands. The API server's own refusals have other words.
  if (/^(Unauthorized$|Forbidden \(user=|Debug endpoints are disabled)/.test(body.trim())) {
    return { outcome: 'completed', message };
  }
  if (status >= 500 && NO_CERTIFICATE.test(message)) return { outcome: 'no certificate', message };
  return { outcome: status >= 500 && message.includes('x509: ') ? 'rejected' : 'unknown', message };
}

/** The same for a handshake of our own. */
export function directHandshake({ content, error = '' }: StepResult): Handshake {
  if (content) return { outcome: 'completed', message: '' };
  return { outcome: NO_CERTIFICATE.test(error) ? 'no certificate' : 'unknown', message: error };
}
