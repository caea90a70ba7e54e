import { expect as playwrightExpect } from '@playwright/test';
import { describe, expect, it } from 'vitest';
import { resultOf as resultOfCheck } from '../../scripts/check-outcome.ts';
import { NotShipped } from './fixtures/setup.ts';
import { fail, skip, type CloudController } from '../../index.ts';

const balancer = { id: 'a1', address: '203.0.113.1', ports: [80] };
const refusal = { key: 'refused: someone patch events', summary: 'Refused.', facts: { request: 'patch events' } };
const done = async () => {};

const service = {
  provisioned: async () => ({ addresses: [balancer.address], annotatedId: 'a1', balancer }),
  changedFrom: async () => ({ ...balancer, ports: [8080] }),
  changePort: done,
  delete: done,
  event: done,
};
const identity = {
  providerId: 'seatrial://n',
  labels: { 'topology.kubernetes.io/zone': 'sea-1', 'node.kubernetes.io/instance-type': 'dinghy' },
  addresses: ['198.51.100.1'],
};
const node = {
  name: 'n',
  initialized: async () => identity,
  routed: async () => '198.18.1.0/24',
  leave: done,
  setMachine: done,
  tainted: done,
  removed: done,
  event: done,
};
const scrape = { authorized: 200, anonymous: 403, offered: true, refusals: [] };
const healthy: CloudController = {
  standsInFor: undefined,
  remarks: [],
  off: {},
  annotates: true,
  requireOwnGrants() {},
  restart: done,
  leading: async () => 'kube-system/lease',
  addService: async () => service,
  addNode: async () => node,
  scrape: async () => scrape,
  refusals: async () => [],
};

/** Runs one check alone, on a controller that differs from a healthy one in this way. */
async function resultOf(name: string, change: Partial<CloudController> | Error, advice: string[] = []) {
  return resultOfCheck(`cloud/${name}-with-shared-credentials`, {
    cloud: { install: (_, use) => (change instanceof Error ? Promise.reject(change) : use({ ...healthy, ...change })) },
    expect: playwrightExpect,
    advise: (text) => void advice.push(text),
  });
}

const outcomeOf = async (...args: Parameters<typeof resultOf>) => (await resultOf(...args)).outcome;

const provisioned = (change: object) => ({
  addService: async () => ({ ...service, provisioned: async () => ({ ...(await service.provisioned()), ...change }) }),
});
const unled = (thrower: () => never) => ({ leading: async () => thrower() });
const broke = (): never => {
  throw new Error('The watch broke.');
};

describe('a wrong observation', () => {
  it.each<[string, string, Partial<CloudController>]>([
    ['load-balancer', 'failed', provisioned({ annotatedId: undefined })],
    ['load-balancer', 'failed', provisioned({ addresses: ['192.0.2.9'] })],
    [
      'load-balancer-follows-its-service',
      'failed',
      { addService: async () => ({ ...service, changedFrom: async () => ({ ...balancer, ports: [80, 8080] }) }) },
    ],
    [
      'node-is-initialized',
      'failed',
      { addNode: async () => ({ ...node, initialized: async () => ({ ...identity, providerId: undefined }) }) },
    ],
    ['metrics-can-be-scraped', 'failed', { scrape: async () => ({ ...scrape, authorized: 403 }) }],
    ['metrics-can-be-scraped', 'failed', { scrape: async () => ({ ...scrape, authorized: 401, refusals: [refusal] }) }],
    ['metrics-can-be-scraped', 'error', { scrape: async () => ({ ...scrape, authorized: 401 }) }],
    ['load-balancer', 'passed', { ...provisioned({ annotatedId: undefined }), annotates: false }],
    ['load-balancer', 'unsupported', { off: { service: 'Off.' } }],
    ['events-are-recorded', 'passed', { off: { service: 'Off.' }, addService: broke }],
    ['events-are-recorded', 'unsupported', { off: { service: 'Off.', 'node-lifecycle': 'Off.' } }],
    ['no-request-is-refused', 'passed', { off: { election: 'Off.' }, ...unled(broke) }],
    ['no-request-is-refused', 'skipped', { requireOwnGrants: () => skip('Hidden.') }],
    ['works-outside-kube-system', 'skipped', { requireOwnGrants: () => skip('Hidden.') }],
    ['metrics-can-be-scraped', 'unsupported', { scrape: async () => undefined }],
    ['no-request-is-refused', 'failed', { refusals: async () => [refusal] }],
    ['no-request-is-refused', 'error', unled(broke)],
    ['no-request-is-refused', 'skipped', unled(() => fail(refusal))],
    ['works-outside-kube-system', 'failed', { refusals: async () => [refusal] }],
    ['works-outside-kube-system', 'failed', unled(() => fail(refusal))],
    ['works-outside-kube-system', 'failed', provisioned({ annotatedId: undefined })],
    ['works-outside-kube-system', 'error', unled(broke)],
  ])('makes %s %s', async (name, outcome, change) => {
    expect(await outcomeOf(name, {})).toBe('passed');
    expect(await outcomeOf(name, change)).toBe(outcome);
  });
});

it('only advises about metrics that are not offered, and only in their own check', async () => {
  const change = { scrape: async () => ({ ...scrape, authorized: 401, offered: false, refusals: [refusal] }) };
  const advice: string[] = [];

  expect(await outcomeOf('no-request-is-refused', change, advice)).toBe('passed');
  expect(advice).toEqual([]);
  expect(await outcomeOf('metrics-can-be-scraped', change, advice)).toBe('unsupported');
  expect(advice).toEqual(['To serve metrics, it would need to patch events.']);
});

it.each([{}, { refusals: async () => [refusal] }])(
  "says that the provider's binary was not run: %#",
  async (change) => {
    const { message } = await resultOf('no-request-is-refused', { standsInFor: 'acme:1', ...change });

    expect(message).toContain("The provider's own binary was not run: seatrial's stood in for acme:1.");
  },
);

it('skips a mode that is not shipped, and advises what it would need', async () => {
  const advice: string[] = [];

  expect(await outcomeOf('load-balancer', new NotShipped('Not so.', 'A rule.'), advice)).toBe('skipped');
  expect(advice).toEqual(['A rule.']);
});
