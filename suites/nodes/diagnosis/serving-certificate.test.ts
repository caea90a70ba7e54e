import { webcrypto, X509Certificate } from 'node:crypto';
import { SubjectAlternativeNameExtension, X509CertificateGenerator } from '@peculiar/x509';
import { describe, expect, test } from 'vitest';
import { directHandshake, relayedHandshake } from './kubelet-handshake.ts';
import { sampleNode } from './samples.ts';
import { issuerOf, judgeCertificate } from './serving-certificate.ts';
import { openRequestsOf, SERVING_SIGNER, whyNoCertificate } from './serving-requests.ts';

const ALGORITHM = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const NOW = Date.parse('2026-06-01');

async function issue(subject, by, { names = ['worker', '10.0.0.2'], until = '2027-01-01' } = {}) {
  const keys = await webcrypto.subtle.generateKey(ALGORITHM, true, ['sign', 'verify']);
  const made = await X509CertificateGenerator.create({
    subject,
    issuer: by?.subject ?? subject,
    publicKey: keys.publicKey,
    signingKey: (by?.keys ?? keys).privateKey,
    signingAlgorithm: ALGORITHM,
    notBefore: new Date('2026-01-01'),
    notAfter: new Date(until),
    extensions: [
      new SubjectAlternativeNameExtension(names.map((value) => ({ type: /^\d/.test(value) ? 'ip' : 'dns', value }))),
    ],
  });
  return { subject, keys, x509: new X509Certificate(made.toString('pem')) };
}

const [cluster, own, other] = await Promise.all(
  ['CN=kubernetes', 'CN=worker-ca@1767225600', 'CN=kubernetes'].map((name) => issue(name)),
);
const node = sampleNode('worker', { addresses: ['InternalIP 10.0.0.2', 'Hostname worker'] });

async function judge(by, options, handshake) {
  const chain = by ? [(await issue('CN=worker', by, options)).x509] : [];
  const { findings, remarks } = judgeCertificate(
    { node, chain, handshake: { outcome: 'completed', ...handshake } },
    [cluster.x509],
    NOW,
  );
  return { defects: findings.map(({ key }) => key.replace('serving-certificate: ', '')), remarks: remarks.join() };
}

const EXPIRED = { until: '2026-05-01' };
const rejected = (why) => ({ outcome: 'rejected', message: `tls: failed to verify certificate: x509: ${why}` });

test.each([
  ["the cluster's", cluster, {}, {}, /^$/],
  ["another CA's, as OpenShift has", other, {}, { asksTheCluster: true }, /^$/],
  ["kubeadm's", own, { names: ['worker'] }, {}, /self-signed/],
  ["kubeadm's after a year", own, EXPIRED, {}, /has expired/],
  [
    'one for the host name alone, where the API server takes it',
    cluster,
    { names: ['worker'] },
    {},
    /lacks the node's IP/,
  ],
  ['one that should have been renewed', cluster, { until: '2026-06-05' }, {}, /last tenth/],
])('%s is healthy', async (_, by, options, handshake, remark) => {
  expect(await judge(by, options, handshake)).toEqual({ defects: [], remarks: expect.stringMatching(remark) });
});

test.each([
  ['an expired one of the cluster', cluster, EXPIRED, {}, 'expired'],
  ['an expired one that the kubelet had asked for', other, EXPIRED, { asksTheCluster: true }, 'expired'],
  ["another node's", cluster, { names: ['control-plane', '10.0.0.1'] }, {}, 'wrong names'],
  ["the kubelet's own, where it asks the cluster", own, {}, { asksTheCluster: true }, 'untrusted issuer'],
  [
    "the kubelet's own, where the API server verifies",
    own,
    {},
    rejected('certificate signed by unknown authority'),
    'untrusted issuer',
  ],
  [
    'one that lacks the address in use',
    cluster,
    { names: ['worker'] },
    rejected('certificate is valid for 127.0.0.1, not 10.0.0.2'),
    'wrong names',
  ],
  [
    'one that only the API server saw',
    undefined,
    {},
    rejected('certificate has expired or is not yet valid: current time A is after B'),
    'expired',
  ],
  [
    'one from the future',
    undefined,
    {},
    rejected('certificate has expired or is not yet valid: current time A is before B'),
    'not yet valid',
  ],
])('%s fails', async (_, by, options, handshake, defect) => {
  expect((await judge(by, options, handshake)).defects).toEqual([defect]);
});

test("the cluster's CA is known by its key, also through an intermediate", async () => {
  const between = await issue('CN=kubelets', cluster);
  expect(issuerOf([(await issue('CN=worker', between)).x509, between.x509], [cluster.x509])).toBe("the cluster's CA");
  expect(issuerOf([(await issue('CN=worker', other)).x509, other.x509], [cluster.x509])).toBe('another CA');
});

test.each([
  [200, '{"kubeletconfig":{}}', 'completed'],
  [403, 'Forbidden (user=kubelet-api, verb=get, resource=nodes, subresource=proxy)', 'completed'],
  [401, 'Unauthorized\n', 'completed'],
  [403, 'nodes "worker" is forbidden: User "viewer" cannot get resource "nodes/proxy"', 'unknown'],
  [503, 'error trying to reach service: No agent available', 'unknown'],
  [503, 'error trying to reach service: remote error: tls: internal error', 'no certificate'],
  [503, 'error trying to reach service: x509: certificate signed by unknown authority', 'rejected'],
])('the API server relays %i %s', (status, body, outcome) => {
  expect(relayedHandshake({ status, body, message: body }).outcome).toBe(outcome);
});

test('a handshake of our own that fails for another reason shows nothing', () => {
  const outcomes = ['tlsv1 alert internal error', 'ECONNREFUSED'].map((error) => directHandshake({ error }).outcome);
  expect(outcomes).toEqual(['no certificate', 'unknown']);
});

describe('requests', () => {
  const request = (minute, status = {}, spec = {}) => ({
    metadata: { name: `csr-${minute}`, creationTimestamp: `2026-01-01T00:${minute}:00Z` },
    spec: { signerName: SERVING_SIGNER, username: 'system:node:worker', ...spec },
    status,
  });

  test("those before an issued one, and other nodes', are not open", () => {
    const all = [
      request(40),
      request(10),
      request(20, { certificate: 'x' }),
      request(30),
      request(50, {}, { username: 'system:node:other' }),
    ];
    expect(openRequestsOf('worker', all).map(({ metadata }) => metadata.name)).toEqual(['csr-30', 'csr-40']);
  });

  test.each([
    [undefined, 'never asked for'],
    [[], 'never approved'],
    [['Approved'], 'approved and never signed'],
    [['Approved', 'Failed'], 'Failed'],
    [['Denied'], 'Denied'],
  ])('with the conditions %j, the cause is: %s', (types, cause) => {
    const last = types && request(10, { conditions: types.map((type) => ({ type })) });
    expect(whyNoCertificate('worker', last, 'tls: internal error').key).toBe(`serving-certificate: ${cause}`);
  });
});
