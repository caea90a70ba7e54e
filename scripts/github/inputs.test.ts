import { expect, test } from 'vitest';
import { actionInputs, parseInputs, runArguments } from './inputs.ts';

const argumentsOf = (inputs: object) => runArguments(parseInputs(actionInputs, JSON.stringify(inputs)));

test('each input becomes whole arguments', () => {
  expect(
    argumentsOf({
      targets: 'kind@1.34, k3s\n--keep\n',
      image: ' --keep ',
      values: 'my values.yaml\r\n  more.yaml\n',
      only: '{attach,acl}/* cloud',
      quick: 'True',
      disposable: 'false',
      chart: 'none',
      baseline: '',
      artifact: 'mine',
    }),
  ).toEqual([
    '--only={attach,acl}/*',
    '--only=cloud',
    '--quick',
    '--image=--keep',
    '--values=my values.yaml',
    '--values=more.yaml',
    '--',
    'kind@1.34',
    'k3s',
    '--keep',
  ]);
});

test.each([
  [{ quick: 'yes' }, 'The input quick must be true or false.'],
  [{ kubeconfig: 'users:\n- token: secret' }, 'The input kubeconfig must be one line. For a file, give its path.'],
  [{ image: '' }, 'The input image is empty. Give it a value, or "none".'],
  [{ artifact: '../x' }, 'The input artifact may hold letters, digits and .+@-_.'],
])('%j is refused', (inputs, message) => {
  expect(() => argumentsOf(inputs)).toThrow(expect.objectContaining({ message }));
});
