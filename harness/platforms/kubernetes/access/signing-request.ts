import { KeyObject, webcrypto } from 'node:crypto';
import type { V1CertificateSigningRequest } from '@kubernetes/client-node';
import { OURS } from '../pod-defaults.ts';

export const SIGNING_REQUESTS = 'certificatesigningrequests.certificates.k8s.io';

export interface Applicant {
  user: string;
  groups?: string[];
  signerName: string;
  /** Default: as long as the signer allows. */
  expirationSeconds?: number;
  /** With these DNS names, it is for a server. */
  hosts?: string[];
}

export interface SigningRequest {
  name: string;
  object: V1CertificateSigningRequest;
  key: string;
}

/** A new key, and a CertificateSigningRequest for a certificate with it. */
export async function signingRequest(
  name: string,
  { user, groups = [], hosts, ...spec }: Applicant,
): Promise<SigningRequest> {
  // Loaded late: every worker imports this file, and one area uses it.
  const { Pkcs10CertificateRequestGenerator, SubjectAlternativeNameExtension } = await import('@peculiar/x509');
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const subject: Record<string, string[]>[] = [...groups.map((group) => ({ O: [group] })), { CN: [user] }];
  const extensions = hosts && [new SubjectAlternativeNameExtension(hosts.map((value) => ({ type: 'dns', value })))];
  const parts = { name: subject, keys, signingAlgorithm: algorithm, extensions };
  const request = await Pkcs10CertificateRequestGenerator.create(parts);
  const usages = ['digital signature', hosts ? 'server auth' : 'client auth'];
  return {
    name,
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
    object: {
      apiVersion: 'certificates.k8s.io/v1',
      kind: 'CertificateSigningRequest',
      metadata: { name, labels: OURS },
      spec: { ...spec, request: btoa(request.toString('pem')), usages },
    },
  };
}
