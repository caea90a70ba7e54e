import { expect, test } from 'vitest';
import { withTimeouts } from '../../process/timeouts.ts';
import { awaitServiceProxy } from './service-proxy.ts';

async function looksUntilDone(...answers) {
  let looks = 0;
  const api = { get: async () => answers[Math.min(looks++, answers.length - 1)] };
  await awaitServiceProxy({ api, connection: { nodes: [{}, {}] } });
  return looks;
}
const readyOn = (numberReady) => ({ status: { numberReady } });

test('it waits until kube-proxy runs on every node, and not for a cluster that has none', async () => {
  expect(await looksUntilDone({}, readyOn(1), readyOn(2))).toBe(3);
  expect(await looksUntilDone(undefined)).toBe(1);
});

test('a kube-proxy that never runs is no error of the deployment', async () => {
  await expect(withTimeouts({ serviceProxy: 150 }, () => looksUntilDone(readyOn(1)))).resolves.toBeGreaterThan(1);
});
