import { expect, it } from 'vitest';
import { judgeMachine } from './host-requirements.ts';

const info = { description: '', machine: 'x86_64', memoryBytes: 8 * 2 ** 30, cgroupVersion: '2', rootless: false };
const kernel = { inotifyInstances: 512, inotifyWatches: 524_288, loopControl: true };

it.each([
  [{}, {}, []],
  [{ cgroupVersion: '1' }, {}, []],
  [{ memoryBytes: 2 ** 30 }, {}, ['memory problem']],
  [{ memoryBytes: 3 * 2 ** 30 }, {}, ['memory warning']],
  [{ rootless: true }, {}, ['rootless warning']],
  [{ rootless: true, cgroupVersion: '1' }, {}, ['cgroups problem', 'rootless warning']],
  [{}, { inotifyInstances: 128 }, ['inotify warning']],
  [{}, { inotifyWatches: 8192 }, ['inotify warning']],
  [{}, { loopControl: false }, ['loop devices warning']],
])('judges %o %o', (engineChange, kernelChange, expected) => {
  const judgments = judgeMachine({ ...info, ...engineChange }, { ...kernel, ...kernelChange });
  expect(judgments.filter(({ level }) => level !== 'ok').map(({ subject, level }) => `${subject} ${level}`)).toEqual(
    expected,
  );
});

it('says so when it cannot see the kernel', () => {
  expect(judgeMachine(info, undefined).find(({ subject }) => subject === 'inotify')?.text).toContain('not checked');
});
