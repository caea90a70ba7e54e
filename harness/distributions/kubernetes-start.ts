import { readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { KubeConfig, type V1Node, type V1NodeList, type VersionInfo } from '@kubernetes/client-node';
import type { KubernetesConnection } from '../sdk/connection.ts';
import { inOrderOfUse } from '../sdk/nodes.ts';
import { messageOf } from '../process/errors.ts';
import { atMostEvery, TimeoutError, notYet, notYetAfter, notYetIf, waitFor, within } from '../process/waiting.ts';
import { Api } from '../platforms/kubernetes/api.ts';
import { loadAddOnImages } from './add-on-images.ts';
import { AddOnInstallation } from './add-ons.ts';
import { streamAuditLog } from './audit-stream.ts';
import { brokenNetwork } from './broken-network.ts';
import { crashLoop } from './node-trouble.ts';
import { mayRunCommands } from './node-wait.ts';
import { refusedKubelet } from './refused-kubelet.ts';
import type { Infrastructure, NodeSpec, StartedCluster } from './infrastructure.ts';
import type { NodeAccess } from './machines.ts';

/** How far the program that sets the cluster up has come. */
export type Installation = (
  | { state: 'running'; doing: string }
  | { state: 'done' }
  | { state: 'failed'; why: string }
) & {
  /** The nodes that have been made, while some have not. */
  made?: NodeSpec[];
};

function unreadyNodes(expected: NodeSpec[], nodes: V1Node[]): string | undefined {
  const problems = expected.flatMap(({ name }) => {
    const node = nodes.find(({ metadata }) => metadata?.name === name);
    if (node === undefined) return [`${name} has not registered`];
    const ready = node.status?.conditions?.find(({ type }) => type === 'Ready');
    return ready?.status === 'True' ? [] : [`${name} is not ready (${ready?.message ?? 'it has reported nothing'})`];
  });
  return problems.length === 0 ? undefined : problems.join('; ');
}

async function fetchKubeconfig(
  infra: Infrastructure,
  path: string,
  installation: () => Installation,
  bootLine: RegExp | undefined,
): Promise<KubeConfig> {
  const { signal, controlPlane } = infra;
  const config = new KubeConfig();
  const lookForCrashes = atMostEvery(3, () => crashLoop(infra));
  let hasBooted = false;
  const text = await waitFor(
    'the control plane to write its kubeconfig',
    async () => {
      const now = installation();
      if (now.state === 'failed') throw new Error(now.why);
      // While an installer runs, the nodes may not exist yet.
      const crash = now.state === 'done' ? await lookForCrashes() : undefined;
      if (crash !== undefined) throw new Error(crash);
      hasBooted ||= await mayRunCommands(infra.containerOf(controlPlane), bootLine).catch(() => false);
      if (!hasBooted) return notYet(`${controlPlane.name} is still booting`);
      const { stdout, failure } = await infra.containerOf(controlPlane).exec(['cat', path]);
      return /client-key-data: \S+\n/.test(stdout) ? stdout : notYet(failure || 'it is incomplete');
    },
    { limit: 'clusterStart', signal, intervalMs: 1000 },
  );
  config.loadFromString(text);
  const server = `https://127.0.0.1:${await infra.forwardPort(6443)}`;
  config.clusters = config.clusters.map((cluster) => ({ ...cluster, server }));
  return config;
}

async function apiServersOf(infra: Infrastructure): Promise<Record<string, string>> {
  const entries = infra.nodes
    .filter(({ role }) => role === 'control-plane')
    .map(async ({ name, container }) => [name, `https://127.0.0.1:${await infra.forwardPort(6443, container)}`]);
  return Object.fromEntries(await Promise.all(entries));
}

async function listNodes({ signal }: Infrastructure, api: Api): Promise<V1Node[]> {
  return (await within('the list of nodes', { limit: 'health', signal }, api.read<V1NodeList>('/api/v1/nodes'))).items;
}

async function serverVersion({ signal }: Infrastructure, api: Api): Promise<string> {
  const { gitVersion } = await within('the version', { limit: 'health', signal }, api.read<VersionInfo>('/version/'));
  return gitVersion.replace(/^v/, '');
}

function kubeletVersionOf(name: string | undefined, nodes: V1Node[]): string | undefined {
  return nodes.find(({ metadata }) => metadata?.name === name)?.status?.nodeInfo?.kubeletVersion.replace(/^v/, '');
}

/** Follows a kind or k3s cluster until its nodes are ready, or until it is plain that they will not be. */
export async function awaitKubernetes(
  infra: Infrastructure,
  machines: NodeAccess,
  adminKubeconfig: string,
  installation: () => Installation = () => ({ state: 'done' }),
  onServing?: () => void,
): Promise<{ connection: KubernetesConnection } & Pick<StartedCluster, 'addOns' | 'notReady' | 'brokenNetwork'>> {
  const { signal, target } = infra;
  const config = await fetchKubeconfig(infra, adminKubeconfig, installation, machines.bootLine);
  const kubeconfig = join(infra.directory, 'kubeconfig');
  await writeFile(kubeconfig, config.exportConfig(), { mode: 0o600 });
  const api = new Api(kubeconfig);
  const auditLog = await streamAuditLog(infra);

  let registered: V1Node[] = [];
  const lookAtNodes = (): Promise<string | undefined> =>
    listNodes(infra, api).then((items) => unreadyNodes(infra.nodes, (registered = items)), messageOf);
  const lookForTrouble = atMostEvery(
    3,
    async () => (await crashLoop(infra, installation().made)) ?? refusedKubelet(await readFile(auditLog, 'utf8')),
  );
  const giveUp = new AbortController();
  const untilGivenUp = AbortSignal.any([giveUp.signal, ...(signal ? [signal] : [])]);
  const addOns = new AddOnInstallation(infra, api, { here: kubeconfig, onNode: adminKubeconfig }, untilGivenUp);
  let installing: Promise<unknown> | undefined;
  let installed: { error?: unknown } | undefined;
  const lookAtNetwork = atMostEvery(3, async () => brokenNetwork(await addOns.survey()));

  let notReady: string | undefined;
  let network: ReturnType<typeof brokenNetwork>;
  let serving = false;
  let hasImages = target.images.length === 0;
  await waitFor(
    'the nodes to be ready',
    async () => {
      if (!serving && (await stat(auditLog)).size > 0) {
        serving = true;
        onServing?.();
      }
      const now = installation();
      notReady = now.state === 'failed' ? ((await crashLoop(infra, now.made)) ?? now.why) : await lookForTrouble();
      if (notReady !== undefined) return true;
      if (now.state === 'running') return notYet(now.doing);
      if (!hasImages) {
        // A node that has registered has a container runtime.
        const unready = await lookAtNodes();
        if (registered.length < infra.nodes.length) return notYet(unready ?? 'the nodes have not registered');
        await loadAddOnImages(infra, machines);
        hasImages = true;
      }
      // Before the nodes are ready: the user's network may be among them.
      installing ??= addOns.run().then(
        () => (installed = {}),
        (error: unknown) => (installed = { error }),
      );
      if (installed && 'error' in installed) throw installed.error;
      const unready = await lookAtNodes();
      if (unready !== undefined) network = await lookAtNetwork();
      notReady = network?.why;
      return notReady !== undefined || notYetIf(installed && !('error' in installed) ? unready : addOns.doing);
    },
    { limit: 'clusterStart', signal },
  )
    .catch((error: unknown) => {
      if (!(error instanceof TimeoutError)) throw error;
      notReady = error.message;
    })
    .finally(() => {
      giveUp.abort();
      return installing;
    });

  const version = await serverVersion(infra, api).catch((error: unknown) => {
    signal?.throwIfAborted();
    throw new Error(
      notReady === undefined
        ? `The API server does not answer. ${messageOf(error)}`
        : `${notReady}\nThe API server does not answer.`,
      { cause: error },
    );
  });
  const seen = kubeletVersionOf(inOrderOfUse(infra.nodes).first, registered);
  // A partial build can skew a cluster too. What an upgrade is about to replace does not count.
  const kubeletVersion = target.kubeletVersion || (seen !== version && !target.upgradeFrom) ? seen : undefined;
  const apiServers = target.controlPlanes > 1 && notReady === undefined ? await apiServersOf(infra) : undefined;
  const connection = { ...infra.connection, version, kubeletVersion, kubeconfig, auditLog, apiServers };
  return {
    connection: { platform: 'kubernetes', ...connection },
    addOns: addOns.addOns,
    notReady,
    brokenNetwork: network?.whose,
  };
}

/**
 * Waits until every node is ready and its kubelet reports the wanted version, where one is wanted. Returns the API
 * server's version.
 */
export async function awaitUpgrade(
  infra: Infrastructure,
  connection: KubernetesConnection,
  wanted: (node: NodeSpec) => string | undefined,
): Promise<string> {
  const api = new Api(connection.kubeconfig);
  const lookAtNodes = async (): Promise<string | undefined> => {
    const nodes = await listNodes(infra, api);
    const versionOf = ({ name }: NodeSpec): string | undefined => kubeletVersionOf(name, nodes);
    const behind = infra.nodes.find((node) => (wanted(node) ?? versionOf(node)) !== versionOf(node));
    if (behind) return `${behind.name} reports ${versionOf(behind) ?? 'nothing'}, and not ${wanted(behind)}`;
    return unreadyNodes(infra.nodes, nodes);
  };
  await waitFor('the nodes to be ready after the upgrade', () => lookAtNodes().then(notYetIf, notYetAfter), {
    limit: 'clusterStart',
    signal: infra.signal,
    intervalMs: 500,
  }).catch(async (error: unknown) => {
    // Only now: components do exit a few times while the API server is away.
    const crash = error instanceof TimeoutError ? await crashLoop(infra) : undefined;
    throw crash === undefined ? error : new Error(`${messageOf(error)}\n${crash}`);
  });
  return serverVersion(infra, api);
}
