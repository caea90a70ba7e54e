import { expect, test } from 'vitest';
import { whyStopped } from './node-health.ts';

const well = { running: true, paused: false, startedAt: 'first', exitCode: 0, outOfMemory: false };

test.each([
  [well, false, undefined],
  [{ ...well, paused: true }, true, undefined],
  [{ ...well, paused: true }, false, 'its container is paused'],
  [{ ...well, startedAt: 'second' }, false, 'its container has been restarted'],
  [
    { ...well, running: false, exitCode: 137, outOfMemory: true },
    true,
    'its container exited with code 137, out of memory',
  ],
  [undefined, true, 'its container has been removed'],
])('%j, paused by the run: %s', (state, mayBePaused, why) => expect(whyStopped(state, 'first', mayBePaused)).toBe(why));
