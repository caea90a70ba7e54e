import { generateKeyPairSync } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { redact } from './redaction.ts';

const key = generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString().trim();
const part = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');

test.each([
  ['a key', key],
  ['a key in a kubeconfig', Buffer.from(key).toString('base64')],
  ['a service account token', `${part({ alg: 'RS256' })}.${part({ sub: 'probe' })}.c2lnbmF0dXJl`],
  ['a bootstrap token', 'abc123.0123456789abcdef'],
  ['a k3s token', `K10${'a'.repeat(64)}::server:password`],
  ['a token that we hold', 'held-by-the-run'],
])('%s is removed, whatever stands around it', (_, secret) => {
  fc.assert(
    fc.property(fc.string(), fc.string(), fc.constantFrom(' ', '"', '\n'), (before, after, gap) => {
      expect(redact(`${before}${gap}${secret}${gap}${after}`, ['held-by-the-run'])).not.toContain(secret.slice(-12));
    }),
    { seed: 1, numRuns: 50 },
  );
});

test('JSON stays JSON', () => {
  const text = JSON.stringify({ SecretID: 'a"b', Name: 'kept', log: key }, null, 2);
  expect(JSON.parse(redact(text, []))).toEqual({ SecretID: '[redacted]', Name: 'kept', log: '[redacted]' });
});

test('what a diagnosis needs is kept', () => {
  const text = 'system:node:worker-1 create volumeattachments.storage.k8s.io leases.coordination.k8s.io';
  expect(redact(text, [''])).toBe(text);
});
