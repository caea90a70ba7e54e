import { expect, test } from 'vitest';
import { isPolicyRefusal } from './pod-defaults.ts';

test.each([
  ['exceeded quota: small, requested: pods=1, used: pods=4, limited: pods=4', true],
  ['failed quota: compute: must specify limits.cpu for: idle', true],
  ["ValidatingAdmissionPolicy 'labels' with binding 'labels' denied request: no team", true],
  ['admission webhook "validate.kyverno.svc-fail" denied the request: no team', true],
  ['maximum memory usage per Container is 64Mi, but limit is 128Mi', true],
  ['violates PodSecurity "restricted:latest": runAsNonRoot != true', true],
  ['User "system:node:a" cannot create resource "pods" in API group "" in the namespace "run"', false],
  ['node "a" can only create pods with spec.nodeName set to itself', false],
])('a pod that is forbidden with "%s" was refused by a policy: %s', (words, isPolicy) => {
  expect(isPolicyRefusal(`pods "p" is forbidden: ${words}`)).toBe(isPolicy);
});
