import type { Installer, Site } from '../checks/binding.ts';

/** Loaded on demand: the Kubernetes client takes most of a second. */
export async function installerOf({ connection, ...rest }: Site): Promise<Installer> {
  if (connection.platform === 'kubernetes') {
    return (await import('../kubernetes/install.ts')).kubernetesInstaller({ ...rest, connection });
  }
  const { installOnNomad } = await import('../nomad/install.ts');
  return { planned: () => [], install: () => installOnNomad({ ...rest, connection }), remove: async () => [] };
}
