import type { Finding, ObjectOf } from '../../../harness/sdk/index.ts';

export type SigningRequest = ObjectOf<'CertificateSigningRequest'>;

export const SERVING_SIGNER = 'kubernetes.io/kubelet-serving';

export const askedAt = (request: SigningRequest | undefined): string => request?.metadata?.creationTimestamp ?? '';

/** The node's requests for a serving certificate since the last that was issued, the oldest first. */
export function openRequestsOf(node: string, requests: SigningRequest[]): SigningRequest[] {
  const own = requests
    .filter(({ spec }) => spec.signerName === SERVING_SIGNER && spec.username === `system:node:${node}`)
    .toSorted((one, other) => askedAt(one).localeCompare(askedAt(other)));
  return own.slice(own.findLastIndex(({ status }) => status?.certificate) + 1);
}

function conditionOf({ status }: SigningRequest): { type: string; reason?: string; message?: string } {
  const conditions = status?.conditions ?? [];
  return conditions.find(({ type }) => type === 'Denied' || type === 'Failed') ?? conditions[0] ?? { type: 'Pending' };
}

/** `csr-8p2mt is Pending`. */
export function describeRequest(request: SigningRequest): string {
  const { type, reason, message } = conditionOf(request);
  const why = [reason, message].filter(Boolean).join(': ');
  return `${request.metadata?.name} is ${type === 'Approved' ? 'approved and not signed' : type}${why && ` (${why})`}`;
}

/** Why a kubelet has no serving certificate, by its last request. `seen` is what the handshake gave. */
export function whyNoCertificate(node: string, last: SigningRequest | undefined, seen: string): Finding {
  const lacks = `The kubelet of ${node} has no serving certificate`;
  if (!last) {
    return {
      key: 'serving-certificate: never asked for',
      summary: `${lacks}, and no request of its own for one is open.`,
      facts: { seen, see: "the kubelet's log: it asks only once its Node has addresses, and must be allowed to" },
    };
  }
  const facts = { request: describeRequest(last), seen };
  const { type } = conditionOf(last);
  if (type === 'Pending') {
    return {
      key: 'serving-certificate: never approved',
      summary: `${lacks}: nothing approves its request.`,
      facts,
      fix: `Run an approver for the signer ${SERVING_SIGNER} that checks each request's names against its machine. Kubernetes has none. Or turn serverTLSBootstrap off.`,
    };
  }
  if (type === 'Approved') {
    return {
      key: 'serving-certificate: approved and never signed',
      summary: `${lacks}: its request was approved, and nothing signs it.`,
      facts,
      fix: 'Run the csrsigning controller, with --cluster-signing-cert-file and --cluster-signing-key-file.',
    };
  }
  return {
    key: `serving-certificate: ${type}`,
    summary: `${lacks}: its request is marked ${type}.`,
    facts: { ...facts, see: "the approver's rules for names and addresses, and the signer's log" },
  };
}
