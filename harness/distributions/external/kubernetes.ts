import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { V1NodeList } from '@kubernetes/client-node';
import { z } from 'zod';
import { inOrderOfUse } from '../../sdk/nodes.ts';
import type { Address } from '../../config/target.ts';
import { within } from '../../process/waiting.ts';
import { Api, messageOf } from '../../platforms/kubernetes/api.ts';
import { followAuditHook } from './audit-hook.ts';
import { chooseContext } from './kubeconfig.ts';
import { readKubeletDirectory } from './kubelet-directory.ts';
import { chooseNodes } from './node-choice.ts';
import type { ConnectOptions, ClusterFacts } from './connect.ts';

const versionSchema = z.object({ gitVersion: z.string() });

/** A distribution that says its name does so in the version: `1.34.2+k3s1`, `1.33.5-eks-3025e55`. */
function distributionOf(version: string): string {
  return /[+-](k3s|k0s|rke2|eks|gke)/.exec(version)?.[1] ?? 'kubernetes';
}

export async function connectToKubernetes(
  address: Extract<Address, { platform: 'kubernetes' }>,
  { target, common, directory, signal }: ConnectOptions,
): Promise<ClusterFacts> {
  const { name, server, document } = chooseContext(address.kubeconfigs, address.context);
  const title = `the context ${name} (${server})`;
  const kubeconfig = join(directory, 'kubeconfig');
  await writeFile(kubeconfig, JSON.stringify(document), { mode: 0o600 });
  const api = new Api(kubeconfig);

  const ask = <T>(what: string, request: Promise<T>): Promise<T> =>
    within('an answer', { limit: 'connect', signal }, request).catch((cause: unknown) => {
      const isNonsense = cause instanceof SyntaxError || cause instanceof z.ZodError;
      const why = isNonsense ? 'the answer is not that of a Kubernetes API server' : messageOf(cause);
      throw new Error(`Could not read ${what} of ${title}: ${why}`, { cause });
    });
  const readVersion = async (): Promise<string> =>
    versionSchema.parse(await api.read('/version/')).gitVersion.replace(/^v/, '');
  const version = (): Promise<string> => ask('the version', readVersion());

  const reported = await version();
  const { items } = await ask('the nodes', api.read<V1NodeList>('/api/v1/nodes'));
  // Another run's made-up nodes have no machine.
  const real = items.filter(({ metadata }) => metadata?.labels?.['app.kubernetes.io/managed-by'] !== 'seatrial');
  const { architecture, leftOut, nodes, taints, kubeletVersion } = chooseNodes(real);
  // Set only with skew, since an upgrade changes it with the version.
  const skew = kubeletVersion === reported ? undefined : kubeletVersion;
  const { first } = inOrderOfUse(nodes);
  // Only our drivers need it, and only a disposable cluster gets those.
  const mustAsk = target.disposable && target.kubeletDirectory === undefined;
  const kubeletDirectory = mustAsk
    ? await ask('a kubelet', readKubeletDirectory(api, first)).catch(() => undefined)
    : undefined;
  const asked =
    kubeletDirectory === undefined ? [] : [`The kubelet of ${first} has its root directory at ${kubeletDirectory}.`];

  const hook = target.hooks.auditLog;
  const path = join(directory, 'audit.log');
  const audit = hook && (await followAuditHook(hook, { path, cwd: target.directory, signal }));
  return {
    connection: {
      platform: 'kubernetes',
      ...common,
      nodes,
      taints,
      kubeletVersion: skew,
      version: reported,
      kubeconfig,
      auditLog: hook && path,
    },
    title,
    distribution: distributionOf(reported),
    architecture,
    settings: [...leftOut, ...asked],
    kubeletDirectory,
    version,
    healthProbes: audit ? [audit.probe] : [],
    close: audit?.close,
  };
}
