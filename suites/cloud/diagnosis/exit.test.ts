import { expect, test } from 'vitest';
import { exitText } from './exit.ts';

const CUT = 'with true previous condition was:nil';

test.each([
  [
    { message: `${CUT}\nE0101 11:32:10.317 1 controllermanager.go:274] "leaderelection lost"\nE0101 Unable to sync\n` },
    'it could not renew its lease in time. The API server was out of reach, or the machine is overloaded.',
  ],
  [{ message: `${CUT}\nunknown flag: --fast\n` }, 'unknown flag: --fast'],
  [{ reason: 'OOMKilled' }, 'OOMKilled'],
])('the first line of %j names the cause, and the log follows', (ended, cause) => {
  const [first, ...rest] = exitText({ exitCode: 1, ...ended }).split('\n');
  expect(first).toBe(`The cloud controller exited with 1: ${cause}`);
  expect(rest.join('\n')).toBe(ended.message?.trim() ?? '');
});
