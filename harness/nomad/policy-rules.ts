import type { Capability } from '../checks/acl.ts';

/** The name that jobs of the ACL checks give their host volume. They run nothing, so it need not exist. */
export const SOME_HOST_VOLUME = 'seatrial-acl';

function valuesOf(capabilities: Capability[], rule: string): string[] {
  return capabilities.filter((one) => one.startsWith(`${rule}:`)).map((one) => one.slice(rule.length + 1));
}

/** A policy that grants these capabilities in `namespace`, and nothing else. The objects are in `home`. */
export function policyRules(capabilities: Capability[], namespace: string, home: string): string {
  const namespaced = capabilities.filter((one) => !one.includes(':'));
  const plugin = valuesOf(capabilities, 'plugin');
  const hostVolume = valuesOf(capabilities, 'host_volume');
  return [
    // A rule may not be empty. Reading scaling policies has no bearing on storage.
    `namespace "${namespace}" { capabilities = ${JSON.stringify([...namespaced, 'read-scaling-policy'])} }`,
    // A neighbour's job must be refused for its volume, and not just for being a job in our namespace.
    ...(namespace !== home && namespaced.includes('submit-job')
      ? [`namespace "${home}" { capabilities = ["submit-job"] }`]
      : []),
    ...(plugin.length > 0 ? [`plugin { policy = "${plugin.includes('read') ? 'read' : 'list'}" }`] : []),
    ...(hostVolume.length > 0
      ? [`host_volume "${SOME_HOST_VOLUME}" { capabilities = ${JSON.stringify(hostVolume)} }`]
      : []),
  ].join('\n');
}
