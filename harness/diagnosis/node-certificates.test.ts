import { expect, test } from 'vitest';
import { whyNotIssued } from './node-certificates.ts';

test.each([
  [[], 'certificate: never approved', false],
  [['Approved'], 'certificate: approved and never signed', false],
  [['Denied'], 'certificate: Denied', true],
  [['Approved', 'Failed'], 'certificate: Failed', true],
])('a request marked %j is "%s", and final: %s', (types, key, certain) => {
  expect(whyNotIssued(types.map((type) => ({ type })))).toMatchObject({ finding: { key }, certain });
});
