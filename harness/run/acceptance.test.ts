import { expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { verdictOf } from '../report/verdict.ts';
import { acceptance } from './acceptance.ts';

const LEAK = "allowed: another namespace's token may list the volumes of every namespace";

async function outcome(version, key, file, origin = 'stock') {
  const check = {
    id: 'acl/wildcard-listing-hides-other-namespaces',
    outcome: 'failed',
    message: '',
    findings: [{ key, summary: '' }],
  };
  const results = {
    format: 1,
    target: { name: 'nomad-1.11', distribution: 'nomad', version, origin },
    checks: [check],
  };
  return (await acceptance(file))(results).checks[0].outcome;
}

test('the stock baseline accepts one finding of a range of releases', async () => {
  expect(await outcome('1.11.3', LEAK)).toBe('known-failure');
  expect(await outcome('2.1.1', LEAK)).toBe('known-failure');
  expect(await outcome('1.2.16', LEAK)).toBe('failed');
  expect(await outcome('1.11.3', 'acls are off')).toBe('failed');
});

test.each(['own', 'running'])('the stock baseline accepts nothing of a target whose origin is %s', async (origin) => {
  expect(await outcome('1.11.3', LEAK, undefined, origin)).toBe('failed');
});

test("a user's baseline replaces it", async () => {
  const { write } = testFolder();
  const empty = write('empty.json', '{ "format": 1, "targets": [] }');
  expect(await outcome('1.11.3', LEAK, empty)).toBe('failed');
});

test('a stock release that has mended the failure conforms', async () => {
  const checks = [{ id: 'acl/wildcard-listing-hides-other-namespaces', outcome: 'passed', message: '' }];
  const target = { name: 'nomad-9.0', distribution: 'nomad', version: '9.0.0', origin: 'stock' };
  expect(verdictOf((await acceptance(undefined))({ format: 1, target, checks }))).toBe('conforming');
});
