import { generateKeyPairSync } from 'node:crypto';

/** A key for signing service-account tokens, in the forms that kubeadm and k3s write. */
export function newSigningKey(): { privateKey: string; publicKey: string } {
  return generateKeyPairSync('rsa', {
    modulusLength: 2048,
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
    publicKeyEncoding: { type: 'spki', format: 'pem' },
  });
}
