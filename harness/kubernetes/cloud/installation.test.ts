import { expect, test, vi } from 'vitest';
import { Scope } from '../../checks/scope.ts';
import { Installation } from './installation.ts';
import { flagged, shipped } from './sample-shipments.ts';

test('a clean-up that fails stops no other, and does not undo what was observed', async () => {
  const access = { requirements: [], bindings: [] };
  const installation = new Installation({
    site: {},
    view: {},
    scope: new Scope(),
    name: 'one',
    shipment: shipped([flagged()]),
    access,
  });
  const earlier = vi.fn(async () => {});
  installation.defer(earlier);
  installation.defer(() => Promise.reject(new Error('The API server answered 500.')));

  await expect(installation.stop()).resolves.toBeUndefined();

  expect(earlier).toHaveBeenCalledOnce();
});
