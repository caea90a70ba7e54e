import { describe, expect, test } from 'vitest';
import type { Finding } from '../sdk/finding.ts';
import { causesOf } from './causes.ts';
import { headlineOf } from './headline.ts';
import type { CheckResult } from './results.ts';
import { check, failed, failedWith, refused, run } from './samples/runs.ts';

const causes = (...checks: CheckResult[]) => causesOf(run('kind@1.34.3', checks));
const idsOf = (...checks: CheckResult[]) => causes(...checks).map((cause) => cause.checks);
const headlines = (...checks: CheckResult[]) => causes(...checks).map(({ summary }) => summary);
const on = (storage: string, finding: Finding): Finding => ({
  ...finding,
  key: `${storage}: ${finding.key}`,
  facts: { storage, ...finding.facts },
});

describe('causes', () => {
  test('are shared by key, but not by checks that give no reason, or by a failure and an error', () => {
    expect(idsOf(failed('a/one', 'k', 'l'), failed('a/two', 'l'))).toEqual([['a/one'], ['a/one', 'a/two']]);
    expect(idsOf(check('a/one', 'failed'), check('a/two', 'failed'))).toEqual([['a/one'], ['a/two']]);
    expect(idsOf(failed('a/one', 'k'), check('a/two', 'error', { message: 'k' }))).toEqual([['a/one'], ['a/two']]);
  });

  test('leave out known failures, accepted findings, and findings that differ only in their keys', () => {
    const findings = ['k', 'l'].map((key) => ({ key, summary: 'Alike.' }));
    expect(idsOf(check('a/k', 'known-failure', { findings }), check('a/one', 'failed', { findings }))).toEqual([
      ['a/one'],
    ]);
    const accepted = [{ finding: 'k', reason: 'For now.' }];
    expect(headlines({ ...failed('a/one', 'k', 'l'), accepted })).toEqual(['About l.']);
  });

  test('are one where the same subject has the same fix, and not for the fix alone', () => {
    const lets = (key: string, facts = {}) => ({ key, summary: `Binding b lets nodes ${key}.`, facts, fix: 'Unbind.' });
    const ofBinding = ['attach', 'detach'].map((key) => failedWith(`a/${key}`, lets(key, { binding: 'b', who: key })));
    expect(causes(...ofBinding)).toMatchObject([
      { summary: 'Binding b lets nodes attach and detach.', fix: 'Unbind.', checks: ['a/attach', 'a/detach'] },
    ]);
    expect(causes(failedWith('a/one', lets('attach'), lets('detach')))).toHaveLength(2);
    expect(causes(failedWith('a/one', refused('csi', 'get', 'nodes'), refused('other', 'get', 'nodes')))).toHaveLength(
      2,
    );
  });

  test('name the classes that have them', () => {
    const unwritable = { key: 'unwritable', summary: 'No write.', fix: 'Set fsType.' };
    const both = failedWith('storage/a', on('fast', unwritable), on('slow', unwritable));
    expect(headlines(both)).toEqual(['StorageClasses fast, slow: No write.']);
    expect(
      headlines(failedWith('storage/a', on('fast', unwritable), on('slow', { ...unwritable, fix: 'Other.' }))),
    ).toEqual(['StorageClass fast: No write.', 'StorageClass slow: No write.']);
    const ours = failedWith('storage/a', on('seatrial-witness-storage', unwritable));
    expect(causesOf(run('nomad@1.11.3', [ours]))[0]?.summary).toBe("seatrial's own CSI plugin: No write.");
    expect(headlines(ours, failedWith('attach/b', unwritable))).toEqual(['No write.']);
  });

  test("quote the log's last line, or the cluster's answer where no fix is known", () => {
    const seen = (facts: Finding['facts'], fix?: string) =>
      causes(failedWith('a/one', { key: 'k', summary: 'It exits.', facts, fix }))[0]?.seen;
    expect(seen({ log: 'Usage:\nunknown flag\n' }, 'Read it.')).toBe('unknown flag');
    expect([seen({ answer: 'No.' }), seen({ answer: 'No.' }, 'Allow it.')]).toEqual(['No.', undefined]);
  });

  test('of errors are one if they differ only in generated names and directions', () => {
    const error = (id: string, pod: string) =>
      check(id, 'error', {
        message: `Could not create Pod seatrial-st${pod}-1: no owner.\nevidence  lab/evidence/${id}/\nrerun     seatrial run --only ${id}`,
      });
    expect(causes(error('a/one', '0000000a'), error('a/two', '0000000b'))).toMatchObject([
      { summary: 'Could not create Pod seatrial-st0000000a-1: no owner.', checks: ['a/one', 'a/two'] },
    ]);
  });
});

test.each([
  [
    ['A token could create a volume.', 'A token could register a volume.'],
    'A token could create and register a volume.',
  ],
  [['No route: X may not get nodes.', 'No event: X may not create events.'], 'X may not get nodes or create events.'],
  [['No route: X may not get nodes.', 'No event: X may not get nodes.'], 'X may not get nodes.'],
  [['A node may read.', 'A node may read it all.'], 'A node may read and read it all.'],
  [['A node may read it.', 'A node may write or mount it.'], 'A node may read as well as write or mount it.'],
  [['c-st0000000a may not get pods.', 'c-st0000000b may not list pods.'], 'c-* may not get or list pods.'],
  [
    ['It lets all read the logs of pods.', 'It lets all read volumes.'],
    'It lets all read volumes and the logs of pods.',
  ],
  [['It is down.', 'Nothing answers.'], 'It is down. The same cause has 1 more finding.'],
  [[''], 'No reason was recorded.'],
])('the headline of %j', (summaries, headline) => expect(headlineOf(summaries)).toBe(headline));

test('a headline lists as many findings as fit two lines, and counts the rest', () => {
  const headline = headlineOf(Array.from({ length: 40 }, (_, n) => `The binding lets nodes read kind${n}.`));
  expect(headline).toMatch(
    /^The binding lets nodes read kind0, kind1, .*, kind24 and kind25\. The same cause has 14 more findings\.$/,
  );
});
