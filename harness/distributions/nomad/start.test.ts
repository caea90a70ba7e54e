import { expect, it } from 'vitest';
import { unreadyClients } from './start.ts';

const Drivers = { docker: { Healthy: true, HealthDescription: 'Healthy' } };
const clients = [{ Name: 'worker-1', Status: 'ready', Version: '1.9.7', Drivers }];

it('does not take the record of a client that has just been restarted for its upgrade', () => {
  expect(unreadyClients(['worker-1'], clients)).toBeUndefined();
  expect(unreadyClients(['worker-1'], clients, '1.9.7')).toBeUndefined();
  expect(unreadyClients(['worker-1'], clients, '1.11.3')).toBe('worker-1 runs 1.9.7, not 1.11.3');
});
