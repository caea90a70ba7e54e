import { webcrypto, KeyObject } from 'node:crypto';
import { once } from 'node:events';
import { createSecureServer } from 'node:http2';
import { createServer } from 'node:https';
import { SubjectAlternativeNameExtension, X509CertificateGenerator } from '@peculiar/x509';
import { expect, onTestFinished, test } from 'vitest';
import { Scope } from '../../../harness/sdk/scope.ts';
import { apiCertificate, declinesHttp2 } from './api-certificate.ts';

async function certificateFor(name) {
  const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
  const names = new SubjectAlternativeNameExtension([
    { type: 'ip', value: '127.0.0.1' },
    { type: 'dns', value: name },
  ]);
  const parts = { name: 'CN=server', keys, signingAlgorithm: algorithm, extensions: [names] };
  return {
    cert: (await X509CertificateGenerator.createSelfSigned(parts)).toString('pem'),
    key: KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' }),
  };
}

async function served(create, name, answer = (_request, response) => response.end('{}')) {
  const pair = await certificateFor(name);
  const server = create({ ...pair, allowHTTP1: true }, answer);
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const config = {
    getCurrentCluster: () => ({ server: `https://127.0.0.1:${server.address().port}` }),
    applyToHTTPSOptions: (options) => Object.assign(options, { ca: pair.cert, agent: false }),
  };
  const waitFor = (...args) => new Scope().waitFor(...args);
  return { cluster: { platform: 'kubernetes' }, kube: { config }, timeouts: { request: 20_000 }, waitFor };
}

test.each([
  ['an API server with only HTTP/1.1', createServer, 'kubernetes.default', true],
  ['an API server with HTTP/2', createSecureServer, 'kubernetes.default', false],
  ['a front end, which tells nothing of the API server', createServer, 'gateway.example', false],
])('declinesHttp2 of %s', async (_, create, name, expected) => {
  expect(await declinesHttp2(await served(create, name))).toBe(expected);
});

test('the certificate is read although a front end drops the first connection', async () => {
  let requests = 0;
  const dropFirst = (_request, response) => (++requests === 1 ? response.destroy() : response.end('{}'));

  const certificate = await apiCertificate(await served(createServer, 'gateway.example', dropFirst));

  expect(certificate.subjectAltName).toContain('gateway.example');
  expect(requests).toBe(2);
});
