import { expect, test } from 'vitest';
import { announcedServers } from './api-servers.ts';

test('API servers are found at the addresses that they announce', () => {
  const slice = { ports: [{ port: 6443 }], endpoints: [{ addresses: ['192.0.2.1'] }, { addresses: ['2001:db8::1'] }] };
  expect(announcedServers(slice)).toEqual({
    '192.0.2.1': 'https://192.0.2.1:6443',
    '2001:db8::1': 'https://[2001:db8::1]:6443',
  });
});
