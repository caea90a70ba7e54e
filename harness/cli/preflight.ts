import { isRunning, type AnyTarget } from '../config/target.ts';

/** Looks into the binaries, charts and certificates that targets name. What that takes is loaded only when one does. */
export async function preflight(targets: AnyTarget[]): Promise<void> {
  for (const target of targets) {
    if (!isRunning(target) && [target, target.upgradeFrom, target.kubeletVersion].some((build) => build?.binaries)) {
      await (await import('../images/own-programs.ts')).requireUsableBinaries(target);
    }
    const address = isRunning(target) ? target.address : undefined;
    if (address?.platform === 'nomad') {
      (await import('../clusters/nomad-environment.ts')).endpointOf(address, process.env);
    } else if (address) {
      (await import('../clusters/kubeconfig.ts')).chooseContext(address.kubeconfigs, address.context);
    }
    if (target.cloudController) {
      using terminal = new (await import('./terminal.ts')).Terminal();
      await (await import('../run/cloud-source.ts')).requireUsableCloudSource(target, terminal.progress(target.name));
    }
  }
}
