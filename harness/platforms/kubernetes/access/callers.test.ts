import { expect, test } from 'vitest';
import { CALLER_EXPRESSION, callerIn, refusalIn } from './callers.ts';

const SAW = 'seatrial saw [system:node:a] in [system:nodes] [system:authenticated].';

test.each([
  `policy 'x' denied request: ${SAW}`,
  `expression '{}[${CALLER_EXPRESSION}]' resulted in error: no such key: ${SAW}`,
])('the caller is read from %s', (text) =>
  expect(callerIn(text)).toEqual({ user: 'system:node:a', groups: ['system:nodes', 'system:authenticated'] }),
);

test('the expression alone names nobody', () => expect(callerIn(CALLER_EXPRESSION)).toBeUndefined());

test('a refusal is read from a log line that escapes it', () => {
  const line = String.raw`err="forbidden: User \"u\" cannot patch resource \"volumeattachments/status\" in API group \"storage.k8s.io\" at the cluster scope"`;
  expect(refusalIn(line)).toMatchObject({
    user: 'u',
    verb: 'patch',
    resource: 'volumeattachments',
    subresource: 'status',
    apiGroup: 'storage.k8s.io',
    namespace: undefined,
  });
  expect(refusalIn('timed out')).toBeUndefined();
});
