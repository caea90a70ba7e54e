import { expect, test } from 'vitest';
import { ownPartsOf } from './own-parts.ts';
import type { CheckResult, Outcome } from './results.ts';
import { check, notSelected, otherPlatform, run } from './samples/runs.ts';

const said = (checks: CheckResult[], target = {}, release = 'kind@1.34.3') =>
  ownPartsOf(run(release, [check('a/one', 'passed'), ...checks], target)).map(
    ({ name, judged, detail }) => `${name} ${judged ? 'yes' : 'no'}: ${detail}`,
  );
const mounts = (outcome: Outcome, parts: Record<string, Outcome>, more = {}) =>
  check('storage/volume-is-provisioned-and-mounted', outcome, {
    parts: Object.entries(parts).map(([name, each]) => ({ name, outcome: each, message: 'It has no node.' })),
    ...more,
  });
const ours = { 'seatrial-witness-storage': 'passed' } as const;
const witness = { csiDriver: 'witness' };
const leftOut = (id: string, message: string) => check(id, 'skipped', { ...notSelected, message });

test.each<[CheckResult[], string]>([
  [
    [mounts('passed', ours, witness)],
    "no: The target names none, and there is no default class. All volumes came from seatrial's own driver.",
  ],
  [
    [mounts('failed', { fast: 'passed', slow: 'failed', ...ours }, witness)],
    "yes: fast, slow. Other volumes came from seatrial's own driver.",
  ],
  [[mounts('skipped', { fast: 'passed', zonal: 'skipped' })], 'yes: fast. Not zonal: It has no node.'],
  [[mounts('skipped', { fast: 'failed' }, { blockedBy: ['a/x'] })], 'no: Blocked by the failure of a/x.'],
  [[mounts('error', { fast: 'error' })], 'no: A check ended in an error.'],
  [[leftOut('attach/own-storage-keeps-its-data', 'Not selected by --only.')], 'no: Not selected by --only.'],
  [[check('attach/own-storage-keeps-its-data', 'passed')], 'yes: Those that the target names.'],
  [
    [check('ownership/default-class-is-writable-without-root', 'passed')],
    'yes: The default class, only for ownership.',
  ],
])('the classes: %#', (checks, text) => expect(said(checks)).toEqual([`StorageClasses ${text}`]));

test("the add-ons are not taken to be judged for kube-system's workloads", () => {
  const system = check('addons/system-workloads-start', 'passed');
  expect(said([leftOut('addons/own-workloads-start', 'It names none.'), system])).toEqual([
    'add-ons no: It names none. Only the workloads in kube-system were checked.',
  ]);
  expect(said([check('addons/own-workloads-start', 'failed')])).toEqual([
    'add-ons yes: Whether their workloads start.',
  ]);
});

const installed = (outcome: Outcome, message = '') => check('cloud/installed-controller-leads', outcome, { message });
const standIn = (outcome: Outcome) =>
  check('cloud/load-balancer-with-shared-credentials', outcome, { message: 'No helm.' });
const absent = installed('unsupported', 'No workload, static pod or lease of a cloud controller was found.');

test.each<[CheckResult[], string | undefined, string]>([
  [
    [installed('passed'), standIn('failed')],
    undefined,
    "yes: The installed one. Other cloud checks ran seatrial's stand-in.",
  ],
  [[installed('failed'), standIn('skipped')], undefined, 'yes: The installed one.'],
  [
    [absent, standIn('passed')],
    undefined,
    "no: None was found in the cluster. The cloud checks ran seatrial's stand-in.",
  ],
  [[installed('unsupported', 'It has no election.')], undefined, 'no: It has no election.'],
  [
    [absent, standIn('passed')],
    'chart',
    "yes: The RBAC and flags of your chart, on seatrial's stand-in and not your binary.",
  ],
  [[absent, standIn('skipped')], 'chart', 'no: No helm.'],
])('the cloud controller: %#', (checks, cloudSource, text) => {
  expect(said(checks, { cloudSource })).toEqual([`cloud controller ${text}`]);
});

test('Nomad has plugins and no cloud controller, and a cluster that was never seen has no parts', () => {
  const checks = [mounts('passed', ours), { ...absent, ...otherPlatform }];
  expect(said(checks, {}, 'nomad@1.11.3')).toEqual(['CSI plugins no: The target names none.']);
  expect(ownPartsOf(run('kind@1.34.3', [mounts('error', {})]))).toEqual([]);
});
