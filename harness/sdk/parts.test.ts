import { expect, test } from 'vitest';
import { verdictOfParts } from './parts.ts';

const parts = {
  good: { outcome: 'passed', message: 'fine.' },
  plain: { outcome: 'unsupported', message: 'no promise.' },
  bad: { outcome: 'failed', message: 'Wrong.', findings: [{ key: 'wrong', summary: 'Wrong.' }] },
  unclear: { outcome: 'error', message: 'no answer' },
  held: { outcome: 'skipped', message: 'blocked', blockedBy: ['a/b'] },
};
const judged = async (...names) => verdictOfParts(names.map((name) => ({ name, ...parts[name] })));

test('one class that keeps the promise passes, beside one that makes none', async () => {
  expect(await judged('good', 'plain')).toBe('good: fine.\nplain: no promise.');
  await expect(judged('plain')).rejects.toMatchObject({ outcome: 'unsupported' });
});

test('no class hides the failure or the doubt of another', async () => {
  await expect(judged('held', 'unclear', 'bad')).rejects.toMatchObject({ findings: [{ key: 'bad: wrong' }] });
  await expect(judged('good', 'held', 'unclear')).rejects.toMatchObject({
    name: 'Error',
    message: expect.stringMatching(/^unclear: no answer\n/),
  });
  await expect(judged('good', 'held')).rejects.toMatchObject({ outcome: 'skipped', by: ['a/b'] });
});
