import { expect, test } from 'vitest';
import { resultOf } from '../../scripts/check-outcome.ts';
import { identities } from './identities.check.ts';
import { acl } from './index.ts';
import { allBut, RIGHTS } from './rights.ts';

const { checks } = acl;
/** A Nomad that asks for just what the table says. */
function byTheTable(caller, operation) {
  if (caller === 'anonymous' || caller.elsewhere) return false;
  const { needs, or = [] } = RIGHTS[operation];
  const holds = (capability) => caller.capabilities.includes(capability);
  return [needs[0], ...or].some(holds) && needs.slice(1).every(holds);
}

async function findings(name, allows, more = {}) {
  const attempt = async (caller, operation) => ({
    caller,
    operation,
    allowed: allows(caller, operation),
    exchange: 'PUT /v1/x: 200',
    enforced: true,
    ...more,
  });
  const { outcome, findings } = await resultOf(`acl/${name}`, { acl: { attempt } });
  return outcome === 'passed' ? [] : findings;
}
const keys = async (...args) => (await findings(...args)).map(({ key }) => key);
const names = checks.filter((check) => !identities.includes(check)).map(({ id }) => id.slice('acl/'.length));

test.each(names)('%s passes by the table, and names one cause when ACLs are off', async (name) => {
  expect(await keys(name, byTheTable)).toEqual([]);
  expect(await keys(name, () => true, { enforced: false })).toEqual(['acls are off']);
});

test('a token that lacks one need holds the others, and nothing that stands in for it', () => {
  const held = allBut('csi-read-volume', RIGHTS['read a volume']);
  expect(held).toContain('csi-write-volume');
  expect(held).not.toContain('read-job');
  expect(allBut('plugin:read', RIGHTS['mount a volume'])).toEqual(
    expect.arrayContaining(['csi-mount-volume', 'submit-job', 'plugin:list']),
  );
});

test('mounting fails when it takes more than it should', async () => {
  const strict = (caller, operation) =>
    byTheTable(caller, operation) && caller.capabilities.includes('csi-write-volume');
  expect(await keys('mounting-a-volume-takes-its-capabilities', strict)).toEqual(['refused: mount a volume']);
});

test('mounting fails when it takes less, and names what was not asked for', async () => {
  const lax = ({ capabilities }) => capabilities.includes('submit-job') && capabilities.includes('csi-mount-volume');
  expect(await keys('mounting-a-volume-takes-its-capabilities', lax)).toEqual([
    'allowed: mount a volume without plugin:read',
  ]);
});

test('an anonymous grant is named once, with its policy and all that it allowed', async () => {
  const rules = 'namespace "*" { policy = "write" }';
  const allows = (_, operation) => operation.startsWith('de') && operation !== 'detach a volume';
  const [finding, ...others] = await findings('anonymous-cannot-change-volumes', allows, { rules });
  expect(others).toEqual([]);
  expect(finding.facts).toMatchObject({ who: 'anonymous', policy: rules });
  expect(finding.facts.request).toMatch(/^deregister a volume .*\ndelete a volume /);
  expect(finding.fix).toContain('Take csi-write-volume out of the policy "anonymous"');
});

test("a server that trusts the request's namespace fails, and no known bug excuses it", async () => {
  const allows = (_, operation) => operation.endsWith('by way of its own namespace');
  expect(await keys('volumes-cannot-be-made-in-other-namespaces', allows)).toHaveLength(2);
  expect(checks.flatMap(({ knownBugs = [] }) => knownBugs)).toEqual([]);
});
