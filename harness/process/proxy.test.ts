import { expect, test } from 'vitest';
import { proxyFor } from './proxy.ts';

test.each([
  ['https://api.example.test', '', true],
  ['https://api.example.test', 'example.test', false],
  ['https://api.example.test', 'other.test, .EXAMPLE.test', false],
  ['https://example.test', '.example.test', true],
  ['https://notexample.test', 'example.test', true],
  ['https://api.example.test:6443', 'example.test:6443', false],
  ['https://api.example.test', 'example.test:6443', true],
  ['https://192.0.2.7:6443', '192.0.2.0/24', false],
  ['https://192.0.2.7:6443', '198.51.100.0/24,192.0.2.0/99', true],
  ['https://[2001:db8::7]', '2001:db8::/32', false],
  ['https://[2001:db8::7]', '2001:db8::7', false],
  ['https://api.example.test', '*', false],
  ['https://127.0.0.1:6443', '', false],
  ['https://[::1]:6443', '', false],
  ['https://localhost', '', false],
  ['http://api.example.test', '', false],
])('%s with NO_PROXY=%s: proxied is %s', (address, exempt, proxied) => {
  expect(proxyFor(address, { https_proxy: 'proxy.test:3128', NO_PROXY: exempt })).toBe(
    proxied ? 'http://proxy.test:3128' : undefined,
  );
});
