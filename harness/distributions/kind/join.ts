import { randomBytes } from 'node:crypto';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { lastLines } from '../../process/command.ts';
import { waitFor } from '../../process/waiting.ts';
import { awaitInNode, mayRunCommands } from '../node-wait.ts';
import { skip } from '../../sdk/verdict.ts';
import type { Infrastructure, NodeSpec } from '../infrastructure.ts';
import type { AddMachine } from '../machines.ts';
import { flavours } from './config.ts';
import type { KindRelease } from './image-contents.ts';

const KUBEADM_FILE = '/kind/kubeadm.conf';
export const KUBECTL = ['kubectl', '--kubeconfig=/etc/kubernetes/admin.conf', '--request-timeout=10s'];

/** What the control-plane nodes share. The last two are absent with an external etcd. */
const SHARED_KEYS = 'ca.crt ca.key sa.key sa.pub front-proxy-ca.crt front-proxy-ca.key etcd/ca.crt etcd/ca.key'.split(
  ' ',
);

const joinSchema = z.looseObject({ kind: z.literal('JoinConfiguration'), nodeRegistration: z.looseObject({}) });

type Machine = NodeSpec & { address: string };

/** The JoinConfiguration that kind wrote for one node, with another's name and address. */
export function joinConfiguration(kubeadmFile: string, from: Machine, to: Machine): string {
  const [theirs] = parseAllDocuments(kubeadmFile).flatMap((one) => joinSchema.safeParse(one.toJSON()).data ?? []);
  if (!theirs) throw new Error(`${KUBEADM_FILE} on ${from.name} has no JoinConfiguration.`);
  const nodeRegistration = { ...theirs.nodeRegistration, name: to.name };
  const controlPlane = to.role === 'control-plane' ? theirs['controlPlane'] : undefined;
  return (
    JSON.stringify({ ...theirs, metadata: undefined, nodeRegistration, controlPlane })
      .replaceAll(`"${from.address}"`, `"${to.address}"`)
      // The provider id ends in the container's name.
      .replaceAll(`/${from.container}"`, `/${to.container}"`)
  );
}

/** The binds of one node for another, which has files of its own. On Podman, /var is among them, and must be a new volume. */
export function bindsLike(binds: string[], container: string, mounts: Record<string, string>): string[] {
  const kept = binds
    .filter((bind) => !((bind.split(':')[1] ?? '') in mounts))
    .map((bind) => bind.replace(/^[^/:]+(?=:\/var(:|$))/, `${container}-var-${randomBytes(4).toString('hex')}`));
  return [...kept, ...Object.entries(mounts).map(([path, source]) => `${source}:${path}`)];
}

async function copySharedKeys(infra: Infrastructure, to: NodeSpec): Promise<void> {
  for (const name of SHARED_KEYS) {
    const path = `/etc/kubernetes/pki/${name}`;
    const { exitCode, stdout } = await infra.containerOf(infra.controlPlane).exec(['cat', path]);
    if (exitCode === 0) await infra.containerOf(to).writeFile(path, stdout);
  }
}

/** Skips the check on a cluster that has given up kubeadm's way to join. */
export async function requireKubeadmJoining(infra: Infrastructure): Promise<void> {
  const find = [...KUBECTL, '--namespace=kube-system', 'get', 'configmap', 'kubeadm-config', '--ignore-not-found'];
  if ((await infra.containerOf(infra.controlPlane).output(find)) !== '') return;
  skip('Nodes join another way than by kubeadm: there is no ConfigMap kube-system/kubeadm-config.');
}

/**
 * kind cannot add a node to a cluster. So this reads how it made the node `like`, and returns a way to make another so,
 * and to join that with kubeadm. `mountsOf` gives a node's own files, by their path in it.
 */
export async function machineLike(
  infra: Infrastructure,
  like: NodeSpec,
  { image, flavour }: Pick<KindRelease, 'image' | 'flavour'>,
  mountsOf: (node: NodeSpec) => Promise<Record<string, string>>,
): Promise<AddMachine> {
  const { Config, HostConfig } = await infra.containerOf(like).inspect();
  const kubeadmFile = await infra.containerOf(like).output(['cat', KUBEADM_FILE]);
  const from = { ...like, address: await infra.containerOf(like).address() };
  const { hasBooted, commands } = flavours[flavour];

  return async (node, loadImages) => {
    const container = infra.containerOf(node);
    const Binds = bindsLike(HostConfig.Binds ?? [], node.container, await mountsOf(node));
    // A port that the user has chosen can be published only once.
    const api = node.role === 'control-plane' ? { '6443/tcp': [{ HostIp: '127.0.0.1', HostPort: '' }] } : {};
    const PortBindings: unknown = node.name === like.name ? HostConfig.PortBindings : api;
    const { Env, Labels, Tty, Volumes, ExposedPorts } = Config;
    await container.start({
      Env: Env.filter((variable) => !variable.startsWith('HOSTNAME=')),
      Labels,
      Tty,
      Volumes,
      ExposedPorts,
      Image: image.reference,
      Hostname: node.container,
      // Podman gives the network's driver as the mode, which would mean its default network.
      HostConfig: { ...HostConfig, Binds, PortBindings, NetworkMode: infra.network },
    });
    const booting = (): Promise<boolean> => mayRunCommands(container, commands.bootLine);
    await waitFor(`the init of ${node.name}`, booting, {
      limit: 'clusterStart',
      signal: infra.lifetime,
      intervalMs: 500,
    });
    await awaitInNode(infra, node, `${node.name} to boot`, hasBooted);
    await loadImages(commands.loadImages);
    if (node.role === 'control-plane') await copySharedKeys(infra, node);
    const to = { ...node, address: await container.address() };
    await container.writeFile(KUBEADM_FILE, joinConfiguration(kubeadmFile, from, to));
    const { stderr, failure } = await container.exec(['kubeadm', 'join', `--config=${KUBEADM_FILE}`]);
    if (failure !== '') throw new Error(`kubeadm join failed on ${node.name}: ${lastLines(stderr, 6) || failure}`);
  };
}
