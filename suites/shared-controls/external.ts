import type { Control, Exception } from '../../harness/sdk/index.ts';

const ON_KUBERNETES: Exception = {
  checks: ['addons/no-component-is-refused'],
  outcome: 'skipped',
  reason: /audit log/,
};
const ON_NOMAD: Exception = { checks: ['acl/client-*'], outcome: 'skipped', reason: /that seatrial started/ };

/** Adds the checks that have no verdict on any cluster that a control checks as an external one. */
export function withExternalExceptions(control: Control): Control {
  if (!control.external) return control;
  const exception = control.distributions.includes('nomad') ? ON_NOMAD : ON_KUBERNETES;
  return { ...control, exceptions: [exception, ...(control.exceptions ?? [])] };
}
