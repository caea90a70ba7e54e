import { expect, test } from 'vitest';
import { resolveTarget } from '../config/catalogue.ts';
import { startCluster } from './start.ts';

test.each(['minikube', 'constructor', undefined])(
  'the unknown distribution %s starts nothing',
  async (distribution) => {
    const progress = { say: expect.unreachable, task: expect.unreachable };
    await expect(startCluster({ ...resolveTarget('kind'), distribution }, { engine: {}, progress })).rejects.toThrow(
      /^There is no distribution .* kind, k3s, nomad/,
    );
  },
);
