import { webcrypto } from 'node:crypto';
import { X509CertificateGenerator } from '@peculiar/x509';
import { describe, expect, test } from 'vitest';
import { userOf, whyNotIssued, whyNotTrusted } from './node-certificates.ts';

test.each([
  [[], 'certificate: never approved', false],
  [['Approved'], 'certificate: approved and never signed', false],
  [['Denied'], 'certificate: Denied', true],
  [['Approved', 'Failed'], 'certificate: Failed', true],
])('a request marked %j is "%s", and final: %s', (types, key, certain) => {
  expect(whyNotIssued(types.map((type) => ({ type })))).toMatchObject({ finding: { key }, certain });
  expect(whyNotIssued(types.map((type) => ({ type }))).unproven ?? false).toBe(!certain);
});

describe('a certificate that is not taken for its user', async () => {
  const signingAlgorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const newKeys = () => webcrypto.subtle.generateKey(signingAlgorithm, true, ['sign', 'verify']);
  const [signer, stranger, holder] = await Promise.all([newKeys(), newKeys(), newKeys()]);
  async function issue(subject: string, { publicKey }: CryptoKeyPair, { privateKey: signingKey }: CryptoKeyPair) {
    const parts = { subject, issuer: 'CN=ca', publicKey, signingKey, signingAlgorithm };
    return (await X509CertificateGenerator.create(parts)).toString('pem');
  }
  const certificate = await issue('O=system:nodes, CN=system:node:a', holder, signer);
  const [own, other] = await Promise.all([issue('CN=ca', signer, signer), issue('CN=ca', stranger, stranger)]);

  test('names its user', () => expect(userOf(certificate)).toBe('system:node:a'));

  test.each([
    ['arrives as anonymous', 403, 403, `${other}\n${own}`, undefined],
    ['gets the 401 that every request gets', 401, 401, own, undefined],
    ['gets that 401, and the authorities are not published', 401, 401, undefined, undefined],
    ['gets a 401 that a request without it does not', 401, 403, undefined, 'certificate: not trusted'],
    ['is from none of the published authorities', 401, 401, other, 'certificate: not trusted'],
  ])('and %s', (_, withIt, without, clientAuthorities, key) => {
    const answers = { withIt: { status: withIt, message: '' }, without: { status: without, message: '' } };
    expect(whyNotTrusted({ certificate, clientAuthorities, ...answers })?.key).toBe(key);
  });
});
