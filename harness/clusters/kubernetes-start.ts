import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CoreV1Api, KubeConfig, VersionApi, type V1Node } from '@kubernetes/client-node';
import type { KubernetesConnection } from '../checks/connection.ts';
import { tryDocker } from '../engine/client.ts';
import { atMostEvery, messageOf, WaitedInVain, waitFor, within } from '../engine/waiting.ts';
import { streamAuditLog } from './audit-stream.ts';
import { crashLoop } from './node-trouble.ts';
import { refusedKubelet } from './refused-kubelet.ts';
import { sharedDirectory, type Site } from './site.ts';

/** How far the program that sets the cluster up has come. */
export type Installation = { state: 'running' | 'done' } | { state: 'failed'; why: string };

export function unreadyNodes(expected: string[], nodes: V1Node[]): string | undefined {
  const problems = expected.flatMap((name) => {
    const node = nodes.find(({ metadata }) => metadata?.name === name);
    if (node === undefined) return [`${name} has not registered`];
    const ready = node.status?.conditions?.find(({ type }) => type === 'Ready');
    return ready?.status === 'True' ? [] : [`${name} is not ready (${ready?.message ?? 'it has reported nothing'})`];
  });
  return problems.length === 0 ? undefined : problems.join('; ');
}

async function fetchKubeconfig(site: Site, path: string, installation: () => Installation): Promise<KubeConfig> {
  const { engine, signal, controlPlane } = site;
  const config = new KubeConfig();
  const lookForCrashes = atMostEvery(3, () => crashLoop(site));
  await waitFor('the control plane to write its kubeconfig', { seconds: 300, signal, everyMs: 1000 }, async () => {
    const now = installation();
    if (now.state === 'failed') throw new Error(now.why);
    // While an installer runs, the nodes may not exist yet.
    const crash = now.state === 'done' ? await lookForCrashes() : undefined;
    if (crash !== undefined) throw new Error(crash);
    const read = ['exec', controlPlane.container, 'cat', path];
    const { stdout, failure } = await tryDocker({ address: engine.address, signal }, read);
    if (!/client-key-data: \S+\n/.test(stdout)) return failure || 'it is incomplete';
    config.loadFromString(stdout);
    return undefined;
  });
  const server = `https://127.0.0.1:${await site.reach(6443)}`;
  config.clusters = config.clusters.map((cluster) => ({ ...cluster, server }));
  return config;
}

/** Follows a kind or k3s cluster until its nodes are ready, or until it is plain that they will not be. */
export async function awaitKubernetes(
  site: Site,
  adminKubeconfig: string,
  installation: () => Installation = () => ({ state: 'done' }),
): Promise<{ connection: KubernetesConnection; notReady?: string }> {
  const { signal } = site;
  const config = await fetchKubeconfig(site, adminKubeconfig, installation);
  const kubeconfig = join(site.directory, 'kubeconfig');
  await writeFile(kubeconfig, config.exportConfig(), { mode: 0o600 });
  const auditLog = await streamAuditLog(site);

  const names = site.nodes.map(({ name }) => name);
  const lookAtNodes = (): Promise<string | undefined> =>
    within('the list of nodes', { seconds: 10, signal }, config.makeApiClient(CoreV1Api).listNode()).then(
      ({ items }) => unreadyNodes(names, items),
      messageOf,
    );
  const lookForTrouble = atMostEvery(
    3,
    async () => (await crashLoop(site)) ?? refusedKubelet(await readFile(auditLog, 'utf8')),
  );

  let notReady: string | undefined;
  await waitFor('the nodes to be ready', { seconds: 300, signal }, async () => {
    const now = installation();
    notReady = now.state === 'failed' ? ((await crashLoop(site)) ?? now.why) : await lookForTrouble();
    if (notReady !== undefined) return undefined;
    return now.state === 'running' ? 'kind is still creating the cluster' : lookAtNodes();
  }).catch((error: unknown) => {
    if (!(error instanceof WaitedInVain)) throw error;
    notReady = error.message;
  });

  const request = config.makeApiClient(VersionApi).getCode();
  const { gitVersion } = await within('the version', { seconds: 20, signal }, request).catch((error: unknown) => {
    signal?.throwIfAborted();
    throw new Error(`The API server does not answer. ${notReady ?? messageOf(error)}`, { cause: error });
  });
  const nodes = site.nodes.map(({ name, role }) => ({ name, role }));
  const version = gitVersion.replace(/^v/, '');
  return { connection: { platform: 'kubernetes', version, nodes, sharedDirectory, kubeconfig, auditLog }, notReady };
}
