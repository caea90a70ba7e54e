import { expect, it } from 'vitest';
import { exitLoop } from './node-trouble.ts';

const life = 'unknown flag: --typo\nseatrial: the agent exited with status 1\n';

it('gives the last words of an agent that exited three times', () => {
  expect(exitLoop(`${life.repeat(3)}starting`)).toBe('unknown flag: --typo');
});

it('bears with two exits', () => {
  expect(exitLoop(life.repeat(2))).toBeUndefined();
});
