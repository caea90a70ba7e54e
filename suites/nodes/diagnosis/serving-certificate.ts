import type { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import type { Finding } from '../../../harness/sdk/index.ts';
import { describeAddresses, ipsOf } from './addresses.ts';
import type { Handshake } from './kubelet-handshake.ts';
import { nameOf, type Node } from './real-nodes.ts';

export interface Served {
  node: Node;
  /** The kubelet's own comes first. Empty where it could not be read. */
  chain: X509Certificate[];
  /** The API server's. */
  handshake: Handshake;
  /** Its request for a new one, in words, if one is open. */
  request?: string | undefined;
}

export type Issuer = "the cluster's CA" | 'the kubelet itself' | 'another CA';

export function issuerOf([leaf, ...rest]: X509Certificate[], authorities: X509Certificate[]): Issuer {
  if (!leaf) return 'another CA';
  const signers = new Set([leaf]);
  for (const signed of signers) {
    if (authorities.some(({ publicKey }) => signed.verify(publicKey))) return "the cluster's CA";
    for (const one of rest) if (signed.verify(one.publicKey)) signers.add(one);
  }
  // A kubelet makes a CA for its one certificate, and names it so.
  return leaf.verify(leaf.publicKey) || /-ca@\d+$/.test(leaf.issuer) ? 'the kubelet itself' : 'another CA';
}

/** As Go's clients decide, which never look at the common name. */
function covers(leaf: X509Certificate, name: string): boolean {
  return (isIP(name) ? leaf.checkIP(name) : leaf.checkHost(name, { subject: 'never' })) !== undefined;
}

type Defect = 'expired' | 'not yet valid' | 'wrong names' | 'untrusted issuer';

const DEFECTS: Record<Defect, { says: string; fix: string }> = {
  expired: {
    says: 'has expired',
    fix: 'Renew it, and have it renewed in time: by serverTLSBootstrap and an approver, or by the distribution.',
  },
  'not yet valid': {
    says: 'is not valid yet',
    fix: "Set the clocks of the signer's machine and of the control plane.",
  },
  'wrong names': {
    says: 'is not for the address that the kubelet is called by',
    fix: "Issue it for every address in the Node's status, also those that a cloud controller adds.",
  },
  'untrusted issuer': {
    says: 'is not from the CA that it should be from',
    fix: "Issue it from the CA in the API server's --kubelet-certificate-authority, for example by serverTLSBootstrap and an approver.",
  },
};

function defectByApiServer({ message }: Handshake): Defect {
  if (/expired or is not yet valid/.test(message)) return message.includes(' is before ') ? 'not yet valid' : 'expired';
  return /is valid for|not valid for any names|IP SANs|legacy Common Name/.test(message)
    ? 'wrong names'
    : 'untrusted issuer';
}

function defectsOf(leaf: X509Certificate, node: Node, now: number): Defect[] {
  const names = [nameOf(node), ...(node.status?.addresses ?? []).map(({ address }) => address)];
  return [
    ...(Date.parse(leaf.validTo) < now ? (['expired'] as const) : []),
    ...(names.some((name) => covers(leaf, name)) ? [] : (['wrong names'] as const)),
  ];
}

/** A kubelet renews between 70% and 90% of a certificate's life. */
function isOverdue({ validFrom, validTo }: X509Certificate, now: number): boolean {
  return Date.parse(validTo) - now < (Date.parse(validTo) - Date.parse(validFrom)) / 10;
}

function remarksOn(leaf: X509Certificate, node: Node, issuer: Issuer, now: number): string[] {
  if (issuer === 'the kubelet itself') {
    return ['is self-signed, as kubeadm leaves it. A client such as metrics-server cannot verify it'];
  }
  const [ip] = ipsOf(node);
  return [
    ...(ip === undefined || covers(leaf, ip) ? [] : ["lacks the node's IP address, so a client must call it by name"]),
    ...(isOverdue(leaf, now) ? ['is in the last tenth of its life'] : []),
  ];
}

/**
 * A defect fails a certificate that is meant to be verified: the cluster's CA has signed it, the kubelet asks the cluster
 * for it, or the API server rejects it. Of any other it is a remark, which completes "The certificate …".
 */
export function judgeCertificate(
  { node, chain, handshake, request }: Served,
  authorities: X509Certificate[],
  now: number,
): { findings: Finding[]; remarks: string[] } {
  const [leaf] = chain;
  const issuer = issuerOf(chain, authorities);
  const isRejected = handshake.outcome === 'rejected';
  const defects = new Set([
    ...(isRejected ? [defectByApiServer(handshake)] : []),
    ...(leaf ? defectsOf(leaf, node, now) : []),
  ]);
  if (handshake.asksTheCluster && issuer === 'the kubelet itself') defects.add('untrusted issuer');
  if (defects.size === 0) return { findings: [], remarks: leaf ? remarksOn(leaf, node, issuer, now) : [] };
  if (!isRejected && !handshake.asksTheCluster && issuer !== "the cluster's CA") {
    const remarks = [...defects].map(
      (one) => `is from ${issuer} and ${DEFECTS[one].says}. The API server was not seen to reject it`,
    );
    return { findings: [], remarks };
  }
  const facts = {
    ...(leaf && {
      issuer: `${leaf.issuer.replaceAll('\n', ', ')} (${issuer})`,
      names: leaf.subjectAltName ?? 'none',
      valid: `${leaf.validFrom} to ${leaf.validTo}`,
    }),
    node: describeAddresses(node),
    ...(isRejected && { answer: handshake.message }),
    ...(request && { request }),
  };
  const findings = [...defects].map((defect) => ({
    key: `serving-certificate: ${defect}`,
    summary: `The serving certificate of the kubelet of ${nameOf(node)} ${DEFECTS[defect].says}.`,
    facts,
    fix: DEFECTS[defect].fix,
  }));
  return { findings, remarks: [] };
}
