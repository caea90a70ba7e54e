import type { Installer, ClusterContext } from '../sdk/cluster-context.ts';

/** Loaded on demand: the Kubernetes client takes most of a second. */
export async function installerOf({ connection, ...rest }: ClusterContext): Promise<Installer> {
  if (connection.platform === 'kubernetes') {
    return (await import('../platforms/kubernetes/install.ts')).kubernetesInstaller({ ...rest, connection });
  }
  return (await import('../platforms/nomad/install.ts')).nomadInstaller({ ...rest, connection });
}
