import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testFolder } from '../test-folder.ts';
import { WorkflowSimulator } from './workflow-simulator.ts';

const { at, seatrial } = testFolder();

const only = 'acl/wildcard-listing-hides-other-namespaces';

test("a real failure closes the reusable workflow's gate, and a baseline of it opens the action's", async () => {
  const failing = new WorkflowSimulator(at('workflow'));
  // A baseline of the caller's replaces ours, which accepts this failure of stock Nomad 1.11.3.
  writeFileSync(join(failing.repository, 'nothing accepted.json'), '{ "format": 1, "targets": [] }');
  const closed = await failing.workflow({ targets: 'nomad@1.11', only, baseline: 'nothing accepted.json' });
  console.log(failing.log);
  expect(closed).toEqual({ ok: false, outputs: { verdict: 'not conforming', artifact: 'seatrial-matrix' } });
  expect(failing.log.match(/^::error .*/gm)).toEqual([
    expect.stringContaining(`::error title=nomad-1.11%3A ${only} failed::A token with csi-list-volume`),
  ]);
  expect(failing.log).toContain('::warning title=nomad-1.11%3A the baseline was not used::');
  expect(failing.summary.match(/^# .*/gm)).toEqual(['# seatrial: not conforming']);
  expect(readdirSync(join(failing.artifacts, 'seatrial-matrix'))).toEqual(['matrix.html', 'matrix.json', 'matrix.md']);
  expect(failing.caches.size).toBe(1);

  const passing = new WorkflowSimulator(at('action'));
  const baseline = join(passing.repository, 'accepted.json');
  await seatrial(['baseline', failing.artifacts, '--out', baseline], { reject: true });
  const open = await passing.action({ targets: 'nomad@1.11', only, baseline: 'accepted.json', artifact: 'mine' });
  console.log(passing.log);
  expect(open).toMatchObject({ ok: true, outputs: { verdict: 'conforming', 'exit-code': '0', artifact: 'mine' } });
  expect(passing.log.match(/^::(error|warning|notice) .*/gm)).toEqual([
    `::notice title=nomad-1.11%3A 1 known failure::${only}`,
  ]);
  expect(passing.summary).toContain('Accepted by the baseline: Seen on nomad 1.11.3.');
  expect(readdirSync(join(passing.artifacts, 'mine', 'mine', 'nomad-1.11'))).toEqual(
    expect.arrayContaining(['evidence', 'junit.xml', 'results.json']),
  );
});
