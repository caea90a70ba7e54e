import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { nodeProbe, whyStopped } from './node-health.ts';

const well = { Running: true, Paused: false, StartedAt: 'first', ExitCode: 0, OOMKilled: false };

test.each([
  [well, false, undefined],
  [{ ...well, Paused: true }, true, undefined],
  [{ ...well, Running: false, Paused: true }, true, undefined],
  [{ ...well, Paused: true }, false, 'its container is paused'],
  [{ ...well, StartedAt: 'second' }, false, 'its container has been restarted'],
  [
    { ...well, Running: false, ExitCode: 137, OOMKilled: true },
    true,
    'its container exited with code 137, out of memory',
  ],
  [undefined, true, 'its container has been removed'],
])('%j, paused by the run: %s', (state, mayBePaused, why) => expect(whyStopped(state, 'first', mayBePaused)).toBe(why));

test('a reboot is no death, and a later restart is', async () => {
  const socket = testFolder().at('engine.sock');
  let State = { Running: true, StartedAt: 'first' };
  const engine = createServer((_, response) => response.end(JSON.stringify({ State })));
  await once(engine.listen(socket), 'listening');
  onTestFinished(() => engine.close().closeAllConnections());
  const nodes = [{ name: 'one', container: 'one' }];
  const probe = nodeProbe({ engine: { address: { host: `unix://${socket}` } }, nodes }, new Set());
  const seen = [await probe.look()];

  const underWay = probe.look();
  await probe.excusing('one', async () => {
    State = { Running: false, StartedAt: 'first' };
    seen.push(await underWay, await probe.look());
    State = { Running: true, StartedAt: 'second' };
  });
  seen.push(await probe.look());

  expect(seen).toEqual(Array(4).fill(undefined));
  State.StartedAt = 'third';
  expect(await probe.look()).toContain('has been restarted');
});
