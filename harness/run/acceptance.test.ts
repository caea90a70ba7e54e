import { expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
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

test('the stock baseline accepts one finding of one release', async () => {
  expect(await outcome('1.11.3', LEAK)).toBe('known-failure');
  expect(await outcome('1.11.4', LEAK)).toBe('failed');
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
