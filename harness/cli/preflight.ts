import { readFileSync } from 'node:fs';
import { buildsOf, isExternal, type AnyTarget } from '../config/target.ts';
import { holdSecret, holdSecretsIn } from '../report/secrets.ts';

/** The user's own text that a cluster, a hook or helm is given, and may repeat in an error or a log. */
function settingsOf(target: AnyTarget): string[] {
  const values = target.cloudController?.values.map((file) => readFileSync(file, 'utf8')) ?? [];
  if (isExternal(target)) return [...values, JSON.stringify(target.hooks)];
  const { args, files, kindConfig, agentConfig } = target;
  return [...values, ...Object.values(files), JSON.stringify([args, kindConfig, agentConfig])];
}

/**
 * Looks into the binaries, charts and certificates that targets name, and holds the secrets that they bring. What that
 * takes is loaded only when a target needs it.
 */
export async function preflight(targets: AnyTarget[]): Promise<void> {
  for (const target of targets) {
    for (const text of settingsOf(target)) holdSecretsIn(text);
    for (const { secrets = {} } of Object.values(target.ownSettings ?? {})) Object.values(secrets).forEach(holdSecret);
    if (!isExternal(target) && buildsOf(target).some(({ binaries }) => binaries)) {
      await (await import('../distributions/usable-binaries.ts')).requireUsableBinaries(target);
    }
    const address = isExternal(target) ? target.address : undefined;
    if (address?.platform === 'nomad') {
      (await import('../distributions/external/nomad-environment.ts')).endpointOf(address, process.env);
    } else if (address) {
      const { chooseContext } = await import('../distributions/external/kubeconfig.ts');
      holdSecretsIn(JSON.stringify(chooseContext(address.kubeconfigs, address.context).document));
    }
    if (target.cloudController) {
      using terminal = new (await import('./terminal.ts')).Terminal();
      await (await import('../run/cloud-source.ts')).requireUsableCloudSource(target, terminal.progress(target.name));
    }
  }
}
