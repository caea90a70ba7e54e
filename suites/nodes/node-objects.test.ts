import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { UNINITIALIZED } from './diagnosis/real-nodes.ts';
import { sampleNode } from './diagnosis/samples.ts';
import { providerIdsAreOwn, taintIsRemoved } from './node-objects.check.ts';

const JOINED = Date.parse(sampleNode('any').metadata.creationTimestamp);
const HOUR = 3_600_000;
const tainted = (name) => sampleNode(name, { taints: [UNINITIALIZED] });
const LEASE = { metadata: { namespace: 'kube-system', name: 'cloud-controller-manager' } };

/** Each look at the Nodes gets the next of `looks`, and the last from then on. */
function run(looks, { ageMs, leases = [], cloudController, check = taintIsRemoved }) {
  const kube = {
    list: async ({ kind }) => (kind === 'Lease' ? leases : looks.length > 1 ? looks.shift() : looks[0]),
    collect: async () => [],
    apply: async () => ({ metadata: { creationTimestamp: new Date(JOINED + ageMs).toISOString() } }),
  };
  async function waitFor(_, look) {
    for (;;) {
      const seen = await look();
      if (Array.isArray(seen)) return seen;
      await sleep(1);
    }
  }
  const timeouts = { nodeSetUp: HOUR, settling: 0 };
  return check.run({
    kube,
    waitFor,
    timeouts,
    deployment: { cloudController },
    attach() {},
    uniqueName: () => 'name',
  });
}
const slowly = (last) => [...Array.from({ length: 6 }, () => [tainted('a')]), last];

test("a node that has only just joined, by the API server's clock, gets its time", async () => {
  await expect(run(slowly([sampleNode('a')]), { ageMs: 1000 })).resolves.toBe('Without the taint: a.');
});

test('one that joins during the wait is left out', async () => {
  await expect(run(slowly([sampleNode('a'), tainted('b')]), { ageMs: 1000 })).resolves.toBe('Without the taint: a.');
});

test('an old one fails', async () => {
  await expect(run(slowly([sampleNode('a')]), { ageMs: 2 * HOUR })).rejects.toMatchObject({
    findings: [{ key: 'uninitialized: no cloud controller' }],
  });
});

test("the taint is no fault where the stand-in takes the place of the user's controller, unless that is installed", async () => {
  const standIn = { ageMs: 2 * HOUR, cloudController: { chart: './ccm' } };
  await expect(run([[tainted('a')]], standIn)).rejects.toMatchObject({ outcome: 'unsupported' });
  await expect(run([[tainted('a')]], { ...standIn, leases: [LEASE] })).rejects.toMatchObject({
    findings: [{ key: 'uninitialized: the cloud controller leaves it' }],
  });
});

test('nodes that share a providerID still fail when another joins them during the wait', async () => {
  const sharing = (...names) => names.map((name) => sampleNode(name, { providerID: 'cloud://one' }));
  const looks = [sharing('a', 'b'), sharing('a', 'b'), sharing('a', 'b', 'c')];
  await expect(run(looks, { ageMs: 2 * HOUR, check: providerIdsAreOwn })).rejects.toMatchObject({
    findings: [{ key: 'provider-id: shared', summary: expect.stringContaining('a, b, c') }],
  });
});
