import type { ExternalTarget } from '../../config/target.ts';
import type { Capabilities } from '../../sdk/connection.ts';
import type { TargetType } from '../distribution.ts';

/** Clusters that seatrial did not start. They have no releases and no image, and connect.ts takes the place of a start. */
export const externalTypes: Record<'external-kubernetes' | 'external-nomad', TargetType> = {
  'external-kubernetes': {
    title: 'an external Kubernetes cluster',
    platform: 'kubernetes',
    keys: ['kubeconfig', 'context'],
    args: [],
  },
  'external-nomad': {
    title: 'an external Nomad cluster',
    platform: 'nomad',
    keys: ['nomadAddress', 'namespace', 'datacenters'],
    args: [],
  },
};

export function externalCapabilities({ hooks, disposable, sharedDirectory }: ExternalTarget): Capabilities {
  return {
    exec: 'exec' in hooks,
    auditLog: 'auditLog' in hooks,
    disposable,
    sharedDirectory: sharedDirectory !== undefined,
    exclusive: false,
    temporary: false,
    secondClient: false,
  };
}
