import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CoreV1Api, KubeConfig, VersionApi, type V1Node } from '@kubernetes/client-node';
import type { KubernetesConnection } from '../checks/connection.ts';
import { tryDocker } from '../engine/client.ts';
import { atMostEvery, messageOf, WaitedInVain, waitFor, within } from '../engine/waiting.ts';
import { streamAuditLog } from './audit-stream.ts';
import { refusedKubelet } from './refused-kubelet.ts';
import { sharedDirectory, type Site } from './site.ts';

export interface Startup {
  /** The path of the administrator's kubeconfig in the control-plane node. */
  adminKubeconfig: string;
  /** Throws when the start has failed for good. Otherwise says what the installer is still doing, if anything. */
  pending(): Promise<string | undefined>;
}

export function unreadyNodes(expected: string[], nodes: V1Node[]): string | undefined {
  const problems = expected.flatMap((name) => {
    const node = nodes.find(({ metadata }) => metadata?.name === name);
    if (node === undefined) return [`${name} has not registered`];
    const ready = node.status?.conditions?.find(({ type }) => type === 'Ready');
    return ready?.status === 'True' ? [] : [`${name} is not ready (${ready?.message ?? 'it has reported nothing'})`];
  });
  return problems.length === 0 ? undefined : problems.join('; ');
}

async function fetchKubeconfig(site: Site, startup: Startup): Promise<KubeConfig> {
  const { engine, signal, controlPlane } = site;
  const config = new KubeConfig();
  await waitFor('the control plane to write its kubeconfig', { seconds: 300, signal, everyMs: 500 }, async () => {
    await startup.pending();
    const read = ['exec', controlPlane.container, 'cat', startup.adminKubeconfig];
    const { stdout, failure } = await tryDocker({ address: engine.address, signal }, read);
    if (!stdout.includes('client-key-data')) return failure || 'it is incomplete';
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
  startup: Startup,
): Promise<{ connection: KubernetesConnection; notReady?: string }> {
  const config = await fetchKubeconfig(site, startup);
  const kubeconfig = join(site.directory, 'kubeconfig');
  await writeFile(kubeconfig, config.exportConfig(), { mode: 0o600 });
  const auditLog = await streamAuditLog(site);
  const core = config.makeApiClient(CoreV1Api);
  const names = site.nodes.map(({ name }) => name);
  const lookAtNodes = (): Promise<string | undefined> =>
    within(10, 'the list of nodes', core.listNode()).then(({ items }) => unreadyNodes(names, items), messageOf);

  let notReady: string | undefined;
  const lookAtAudit = atMostEvery(2, async () => refusedKubelet(await readFile(auditLog, 'utf8')));
  try {
    await waitFor('the nodes to be ready', { seconds: 300, signal: site.signal }, async () => {
      notReady = await lookAtAudit();
      if (notReady !== undefined) return undefined;
      return (await startup.pending()) ?? lookAtNodes();
    });
  } catch (error) {
    if (!(error instanceof WaitedInVain)) throw error;
    notReady = error.message;
  }

  const { gitVersion } = await within(20, 'the version', config.makeApiClient(VersionApi).getCode()).catch(
    (error: unknown) => {
      throw new Error(`The API server does not answer: ${messageOf(error)}\n${notReady ?? ''}`.trimEnd());
    },
  );
  const nodes = site.nodes.map(({ name, role }) => ({ name, role }));
  const version = gitVersion.replace(/^v/, '');
  return { connection: { platform: 'kubernetes', version, nodes, sharedDirectory, kubeconfig, auditLog }, notReady };
}
