import { expect, test } from 'vitest';
import { allChecks } from '../../suites/index.ts';
import { driverProfiles } from '../sdk/volumes.ts';
import { fitPlan, planChecks } from './plan.ts';

const everything = { only: [], skip: [], quick: false };

function plan(more) {
  const target = { address: { platform: 'kubernetes' }, hooks: {}, ownStorage: ['fast'], disposable: false, ...more };
  return planChecks(allChecks, target, everything);
}

test('a cluster that is not disposable gets no driver, cloud controller, token or disruption', () => {
  const { run } = plan({ registry: 'mirror.example.com', hooks: { upgrade: ['true'] } });
  const intrusive = [...driverProfiles, 'cloud', 'disposable', 'upgrade'];
  expect(run.filter(({ needs, disruptive }) => disruptive || needs.some((need) => intrusive.includes(need)))).toEqual(
    [],
  );
  expect(run.map(({ id }) => id)).toContain('attach/own-storage-keeps-its-data');
  expect(run.filter(({ id }) => /bootstrap-token|renew-their-certificates/.test(id))).toEqual([]);
});

test('a disposable cluster with hooks gets every check of its platform, but for that of add-ons', () => {
  const { leftOut } = plan({
    disposable: true,
    sharedDirectory: '/shared',
    hooks: { loadImages: ['true'], upgrade: ['true'], stopNode: ['true'] },
    installedCloudController: { loadBalancer: true },
  });
  expect(leftOut.filter((result) => result.leftOut !== 'other-platform')).toMatchObject([
    { id: 'addons/own-workloads-start', leftOut: 'not-selected' },
  ]);
});

test('a real load balancer takes both a request for it and a disposable cluster', () => {
  const reason = (more) => plan(more).leftOut.find(({ id }) => id.endsWith('serves-a-load-balancer'));
  const asked = { installedCloudController: { loadBalancer: true } };
  expect(reason({ disposable: true })).toMatchObject({ leftOut: 'not-selected' });
  expect(reason(asked).message).toContain('not marked as disposable');
  expect(reason({ ...asked, disposable: true })).toBeUndefined();
});

test('without a way for images, the checks that need none still run', () => {
  const { run, leftOut } = plan({ disposable: true });
  expect(run.map(({ id }) => id)).toContain('attach/attachment-is-created');
  expect(leftOut.find(({ id }) => id === 'attach/driver-registers')).toMatchObject({
    outcome: 'skipped',
    message: expect.stringContaining('loadImages'),
  });
});

test('one node is too few for a check of two', () => {
  const whole = plan({ disposable: true, sharedDirectory: '/shared', registry: 'mirror.example.com' });
  const { run, leftOut } = fitPlan(whole, { nodes: [{ name: 'only' }] });
  expect(run.filter(({ needs }) => needs.includes('second-node'))).toEqual([]);
  expect(leftOut.find(({ id }) => id === 'attach/volume-moves-to-another-node').message).toContain('two nodes');
});
