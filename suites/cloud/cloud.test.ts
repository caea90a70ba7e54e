import { expect as playwrightExpect } from '@playwright/test';
import { describe, expect, it } from 'vitest';
import { fail, type CloudController, type Fixtures } from '../../harness/checks/index.ts';
import { judge } from '../../harness/diagnosis/outcome.ts';
import { checks } from './index.ts';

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
  leading: async () => 'kube-system/lease',
  addService: async () => service,
  addNode: async () => node,
  scrape: async () => scrape,
  refusals: async () => [],
};

/** Runs one check alone, on a controller that differs from a healthy one in this way. */
async function outcomeOf(name: string, change: Partial<CloudController>, advice: string[] = []) {
  const check = checks.find(({ id }) => id === `cloud/${name}-with-shared-credentials`);
  if (!check) throw new Error(`There is no check ${name}.`);
  const fixtures = {
    cloud: { install: (_, use) => use({ ...healthy, ...change }) },
    expect: playwrightExpect,
    advise: (text) => void advice.push(text),
    selected: (id) => id === check.id,
    once: (scene) => scene(fixtures),
  } as Fixtures;
  return check.run(fixtures).then(
    () => 'passed',
    (thrown: unknown) => judge(check, thrown, { platform: 'kubernetes', version: '1.34.0' }).outcome,
  );
}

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
    ['metrics-can-be-scraped', 'failed', { scrape: async () => ({ ...scrape, authorized: 401 }) }],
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
