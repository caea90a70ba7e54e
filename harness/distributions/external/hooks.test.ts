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

test('a node is wiped, and certificates are renewed, only by their hooks', async () => {
  const { path: directory, read } = testFolder({ hook: '#!/bin/sh\necho "$@" >>calls\n' });
  const machines = (hooks) => new Hooks({ directory, hooks }, new AbortController().signal);
  const given = machines({ rejoinNode: ['./hook', 'wipe'], rotateCertificates: ['./hook', 'renew'] });

  await given.prepareRejoin('one');
  await given.rejoinNode('one');
  await given.rotateCertificates();

  expect(read('calls')).toBe('wipe one\nrenew\n');
  await expect(machines({}).prepareRejoin('one')).rejects.toMatchObject({ outcome: 'skipped' });
  await expect(given.addNode()).rejects.toMatchObject({ outcome: 'skipped' });
});
