import { expect, test } from 'vitest';
import { plainDriver } from '../sdk/deployment.ts';
import { DriverStorage } from './driver-storage.ts';

test("a volume's calls are not those of one whose name goes on", async () => {
  const calls = ['v-1', 'v-10'].map((volume) => ({ method: 'CreateVolume', volume, code: 'OK' }));
  const files = { read: async () => calls.map((call) => `${JSON.stringify(call)}\n`).join('') };

  expect(await new DriverStorage(files, '/shared', plainDriver('witness', 'a')).calls('v-1')).toEqual([calls[0]]);
});
