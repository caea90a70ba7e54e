import { expect, test } from 'vitest';
import { testFolder } from '../../../scripts/test-folder.ts';
import { Hooks } from './hooks.ts';

test('a reboot runs the hook with the node, and without the hook skips the check', async () => {
  const { path: directory, read } = testFolder({ reboot: '#!/bin/sh\necho "$@" >rebooted\n' });
  const reboot = (hooks) => new Hooks({ directory, hooks }, new AbortController().signal).rebootNode('one');
  await reboot({ rebootNode: ['./reboot', '--hard'] });
  expect(read('rebooted')).toBe('--hard one\n');
  await expect(reboot({})).rejects.toMatchObject({ outcome: 'skipped', message: expect.stringMatching(/rebootNode/) });
});
