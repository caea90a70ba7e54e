import { expect, it } from 'vitest';
import { unreadyClients } from './start.ts';

const Drivers = { docker: { Healthy: true, HealthDescription: 'Healthy' } };
const expected = [{ name: 'worker-1' }];
const clients = [{ Name: 'worker-1', Status: 'ready', Version: '1.9.7', Drivers }];

it('does not take the record of a client that has just been restarted for its upgrade', () => {
  expect(unreadyClients(expected, clients)).toBeUndefined();
  expect(unreadyClients(expected, clients, '1.9.7')).toBeUndefined();
  expect(unreadyClients(expected, clients, '1.11.3')).toBe('worker-1 runs 1.9.7, not 1.11.3');
});
