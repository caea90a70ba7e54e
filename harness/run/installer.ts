import type { Installer, Site } from '../checks/binding.ts';

/** Loaded on demand: the Kubernetes client takes most of a second. */
export async function installerOf({ connection, ...rest }: Site): Promise<Installer> {
  if (connection.platform === 'kubernetes') {
    return (await import('../kubernetes/install.ts')).kubernetesInstaller({ ...rest, connection });
  }
  return (await import('../nomad/install.ts')).nomadInstaller({ ...rest, connection });
}
