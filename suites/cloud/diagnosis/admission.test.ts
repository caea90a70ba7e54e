import { expect, it } from 'vitest';
import { admissionFinding } from './admission.ts';

const VIOLATION = 'pods "p" is forbidden: violates PodSecurity "baseline:latest": host namespaces (hostNetwork=true)';

it.each([
  [undefined, true, undefined],
  [VIOLATION, true, 'pod refused: Pod Security'],
  [VIOLATION, false, undefined],
  ['pods "p" is forbidden: no PriorityClass with name high was found', false, 'pod refused: no PriorityClass high'],
  ['admission webhook "names.acme" denied the request: a name must start with acme', true, undefined],
])('blames only a refusal that the real pod would meet: %s, %s', (refusal, isLevelKnown, key) => {
  expect(admissionFinding('DaemonSet ccm', 'acme', { refusal, isLevelKnown })?.key).toBe(key);
});
