import { expect, test } from 'vitest';
import { outcomeAndKeys } from '../../scripts/check-outcome.ts';
import { CONTENT } from './data.ts';
import { nomadInUseChecks } from './nomad-in-use.check.ts';

const [DELETE, DEREGISTER, HOST, PER_ALLOC] = nomadInUseChecks.map(({ id }) => id);
const IN_USE = { status: 500, text: 'volume in use' };
const DONE = { status: 200, text: '' };

function nomadThat({ answer = () => IN_USE, kept = true, read = { content: CONTENT }, calls = [], exec = true }) {
  const volume = (name) => ({ name, request: {} });
  return {
    cluster: { capabilities: { exec } },
    nodes: { first: 'worker' },
    uniqueName: () => 'name',
    nomad: { send: async (request) => answer(request), get: async () => (kept ? {} : undefined) },
    volumes: { create: async () => volume('plain'), calls: async () => calls },
    hostVolumes: { create: async (_, hostVolume) => ({ hostVolume, id: 'id' }) },
    jobs: {
      perAllocationNode: () => 'server',
      createPerAllocation: async () => [volume('each[0]')],
      hold: async () => ({ before: { result: () => ({}) }, finish: async () => ({ result: () => read }) }),
    },
  };
}

test.each([DELETE, DEREGISTER, HOST, PER_ALLOC])('%s passes on a refusal only if that is for the use', async (id) => {
  expect(await outcomeAndKeys(id, nomadThat({}))).toEqual(['passed']);
  const denied = nomadThat({ answer: () => ({ status: 403, text: 'Permission denied' }) });
  expect(await outcomeAndKeys(id, denied)).toEqual(['error']);
});

test("a refusal that is only the plugin's is one finding, by its record or by the answer", async () => {
  const failed = ['failed', 'in use: delete reaches the plugin'];
  expect(await outcomeAndKeys(DELETE, nomadThat({ calls: [{ method: 'DeleteVolume' }] }))).toEqual(failed);
  const answer = () => ({ status: 500, text: 'controller delete volume: volume in use' });
  expect(await outcomeAndKeys(DELETE, nomadThat({ answer, exec: false }))).toEqual(failed);
});

test('lost data fails, whatever Nomad answered', async () => {
  expect(await outcomeAndKeys(HOST, nomadThat({ read: { error: 'ENOENT' } }))).toEqual([
    'failed',
    'in use: delete removes a host volume',
  ]);
});

test('force must not deregister a volume in use', async () => {
  const answer = ({ query }) => (query?.force ? DONE : IN_USE);
  expect(await outcomeAndKeys(DEREGISTER, nomadThat({ answer, kept: false }))).toEqual([
    'failed',
    'in use: deregister removes a CSI volume',
    'in use: deregister removes a per_alloc CSI volume',
  ]);
});

test.each([
  ['1.11.3', 'known-failure'],
  ['2.0.3', 'known-failure'],
  ['2.0.4', 'failed'],
])('on %s, the loss of a per_alloc host volume is %s', async (version, outcome) => {
  const deleting = nomadThat({ answer: () => DONE, kept: false, read: { error: 'ENOENT' } });
  expect((await outcomeAndKeys(PER_ALLOC, deleting, version))[0]).toBe(outcome);
});
