import { X509Certificate } from 'node:crypto';
import type { Diagnosis, Finding, Recognition } from '../../../harness/sdk/index.ts';

const APPROVAL_ROLES = 'system:certificates.k8s.io:certificatesigningrequests';

/** The ClusterRoles that TLS bootstrapping takes, by the step that each allows. */
export const CERTIFICATE_ROLES = {
  ask: 'system:node-bootstrapper',
  nodeclient: `${APPROVAL_ROLES}:nodeclient`,
  selfnodeclient: `${APPROVAL_ROLES}:selfnodeclient`,
};
export type CertificateStep = keyof typeof CERTIFICATE_ROLES;

const CONSEQUENCES: Record<CertificateStep, string> = {
  ask: 'A bootstrap token may not ask for a node certificate',
  nodeclient: 'The request of a joining node is never approved',
  selfnodeclient: 'The request of a node for its next certificate is never approved',
};

export function missingBinding(step: CertificateStep, group: string, request: string): Finding {
  const role = CERTIFICATE_ROLES[step];
  return {
    key: `unbound: ${group} lacks ${role}`,
    summary: `${CONSEQUENCES[step]}: the group ${group} is not bound to ${role}.`,
    facts: { who: `the group ${group}`, refused: request, expected: `a ClusterRoleBinding of ${role} to that group` },
    fix: `kubectl create clusterrolebinding ${role}:${group} --clusterrole=${role} --group=${group}`,
  };
}

export const TOKENS_ARE_NOT_ACCEPTED: Finding = {
  key: 'bootstrap: tokens are not accepted',
  summary: 'The cluster is set up for bootstrap tokens, and its API server does not accept one.',
  fix: 'Start the API server with --enable-bootstrap-token-auth.',
};

export interface Condition {
  type: string;
  reason?: string;
  message?: string;
}

/** Why a request that no binding stands in the way of has no certificate. Only a refusal is final. */
export function whyNotIssued(conditions: Condition[]): Diagnosis {
  const refusal = conditions.find(({ type }) => type === 'Denied' || type === 'Failed');
  if (refusal) {
    const finding = {
      key: `certificate: ${refusal.type}`,
      summary: `The request for a node certificate is marked ${refusal.type}.`,
      facts: { reason: refusal.reason ?? '', answer: refusal.message ?? '' },
    };
    return { finding, certain: true };
  }
  const finding = conditions.some(({ type }) => type === 'Approved')
    ? {
        key: 'certificate: approved and never signed',
        summary: 'The request for a node certificate was approved, and the csrsigning controller has not signed it.',
        fix: 'Run the csrsigning controller, with --cluster-signing-cert-file and --cluster-signing-key-file.',
      }
    : {
        key: 'certificate: never approved',
        summary:
          'The bindings allow the request for a node certificate, and the csrapproving controller has not approved it.',
        fix: 'Run the csrapproving controller in the controller manager.',
      };
  return { finding, certain: false, unproven: true };
}

export function certificatesIn(pem: string): X509Certificate[] {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return blocks.map((block) => new X509Certificate(block));
}

/** The user that an API server makes of a client certificate. */
export function userOf(certificate: string): string | undefined {
  return /^CN=(.*)$/m.exec(certificatesIn(certificate)[0]?.subject ?? '')?.[1];
}

export interface CertificateRequests {
  /** In PEM form, with its chain. */
  certificate: string;
  withIt: Recognition;
  /** The same request with no credentials. */
  without: Recognition;
  /** The authorities that the API server says it trusts for clients, in PEM form. */
  clientAuthorities: string | undefined;
}

/** For a certificate that was not taken for its user: the finding, or undefined where it may never have arrived. */
export function whyNotTrusted({
  certificate,
  withIt,
  without,
  clientAuthorities = '',
}: CertificateRequests): Finding | undefined {
  const chain = certificatesIn(certificate);
  const authorities = certificatesIn(clientAuthorities);
  const isSigned = chain.some((link) => authorities.some(({ publicKey }) => link.verify(publicKey)));
  const seen =
    authorities.length > 0 && !isSigned
      ? `its issuer, ${chain[0]?.issuer}, is not in client-ca-file of the ConfigMap kube-system/extension-apiserver-authentication`
      : withIt.status === 401 &&
        without.status !== 401 &&
        `a request got 401 with it, and ${without.status} without it`;
  if (!seen) return undefined;
  return {
    key: 'certificate: not trusted',
    summary: 'The API server does not accept a node certificate that the cluster has just issued.',
    facts: { who: userOf(certificate) ?? '', seen },
    fix: "Put the CA of the controller manager's signer in the API server's --client-ca-file.",
  };
}
