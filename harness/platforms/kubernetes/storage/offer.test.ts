import { expect, test } from 'vitest';
import { isRollingOut } from './offer.ts';

function plugin(driver, numberReady) {
  const containers = [{ name: 'plugin', image: 'shared', args: [`--name=${driver}`] }];
  const volumes = [{ name: 'registry', hostPath: { path: '/var/lib/kubelet/plugins_registry' } }];
  return { spec: { template: { spec: { containers, volumes } } }, status: { desiredNumberScheduled: 2, numberReady } };
}

test("a class waits for its own driver's node plugins, and for no other's", () => {
  const [sets, drivers] = [
    [plugin('up.test', 2), plugin('starting.test', 1)],
    ['up.test', 'starting.test'],
  ];

  expect(drivers.filter((driver) => isRollingOut(sets, driver, drivers))).toEqual(['starting.test']);
});
