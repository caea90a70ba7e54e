import { KeyObject, webcrypto } from 'node:crypto';
import {
  CertificatesV1Api,
  PatchStrategy,
  setHeaderOptions,
  type V1CertificateSigningRequest,
} from '@kubernetes/client-node';
import { notYet } from '../../../process/waiting.ts';
import type { Scope, Diagnosis } from '../../../sdk/scope.ts';
import { whyNotIssued, type Condition } from '../../../../suites/node-auth/diagnosis/node-certificates.ts';
import { limitMs } from '../../../process/timeouts.ts';
import { OURS, type Api } from '../api.ts';
import type { KeyPair } from './raw-client.ts';

export const SIGNING_REQUESTS = 'certificatesigningrequests.certificates.k8s.io';

export interface Applicant {
  user: string;
  groups?: string[];
  signerName: string;
  /** Default: as long as the signer allows. */
  expirationSeconds?: number;
}

export interface SigningRequest {
  name: string;
  object: V1CertificateSigningRequest;
  key: string;
}

/** A certificate cannot be revoked, so this one gets the shortest life that Kubernetes allows. */
export function nodeApplicant(node: string): Applicant {
  const signerName = 'kubernetes.io/kube-apiserver-client-kubelet';
  return { user: `system:node:${node}`, groups: ['system:nodes'], signerName, expirationSeconds: 600 };
}

export async function signingRequest(name: string, { user, groups = [], ...spec }: Applicant): Promise<SigningRequest> {
  // Loaded late: every worker imports this file, and one area uses it.
  const { Pkcs10CertificateRequestGenerator } = await import('@peculiar/x509');
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const subject: Record<string, string[]>[] = [...groups.map((group) => ({ O: [group] })), { CN: [user] }];
  const request = await Pkcs10CertificateRequestGenerator.create({ name: subject, keys, signingAlgorithm: algorithm });
  return {
    name,
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }).toString(),
    object: {
      apiVersion: 'certificates.k8s.io/v1',
      kind: 'CertificateSigningRequest',
      metadata: { name, labels: OURS },
      spec: { ...spec, request: btoa(request.toString('pem')), usages: ['digital signature', 'client auth'] },
    },
  };
}

/** Waits for the certificate of a request that was submitted. `unapproved` may know why nothing approves it. */
export function certificateOf(
  api: Api,
  scope: Scope,
  { name, key }: SigningRequest,
  unapproved?: () => Promise<Diagnosis | undefined>,
): Promise<KeyPair> {
  const certificates = api.client(CertificatesV1Api);
  let conditions: Condition[] = [];
  scope.attach(`${name}.json`, () => certificates.readCertificateSigningRequest({ name }));
  return scope.waitFor(
    `the certificate of request ${name}`,
    async () => {
      const { status } = await certificates.readCertificateSigningRequest({ name });
      conditions = status?.conditions ?? [];
      if (status?.certificate) return { cert: atob(status.certificate), key };
      return notYet(conditions.map(({ type }) => type).join(', ') || 'Pending');
    },
    {
      intervalMs: 250,
      async diagnose(waitedMs) {
        // An approver that needs no binding gets time to act.
        const known = conditions.length === 0 && waitedMs >= limitMs('approver') ? await unapproved?.() : undefined;
        return [known ?? whyNotIssued(conditions)];
      },
    },
  );
}

/** A certificate that the administrator asks for and approves. */
export async function issueCertificate(api: Api, scope: Scope, applicant: Applicant): Promise<KeyPair> {
  const certificates = api.client(CertificatesV1Api);
  const request = await signingRequest(scope.nextName(), applicant);
  scope.defer(() => api.remove(request.object));
  await api.create(request.object);
  // A patch, because the cluster's own approver may get there first.
  const status = { conditions: [{ type: 'Approved', status: 'True', reason: 'Seatrial' }] };
  await certificates.patchCertificateSigningRequestApproval(
    { name: request.name, body: { status } },
    setHeaderOptions('Content-Type', PatchStrategy.MergePatch),
  );
  return certificateOf(api, scope, request);
}
