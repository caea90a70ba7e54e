import semver from 'semver';
import { z } from 'zod';
import type { KubernetesConnection, Machines } from '../../sdk/connection.ts';
import { lastLines } from '../../process/command.ts';
import { notYetIf, waitFor } from '../../process/waiting.ts';
import { flavours } from './config.ts';
import { unpack, type KindRelease } from './image-contents.ts';
import { KUBECTL } from './join.ts';
import { awaitUpgrade } from '../kubernetes-start.ts';
import { crashLoop } from '../node-trouble.ts';
import { sharedDirectory, type Infrastructure, type NodeSpec } from '../infrastructure.ts';

interface KindUpgrade {
  from: KindRelease;
  to: KindRelease;
  /** The workers' kubelets are of a third release, and stay so. */
  skewed: boolean;
}

type Releases = Record<'from' | 'to', Pick<KindRelease, 'flavour' | 'version'>>;

/** An assembled node has no CoreDNS, and one etcd for all releases. */
function bringsAddOns({ from, to }: Releases): boolean {
  return from.flavour === 'official' && to.flavour === 'official';
}

export function upgradeSettings(releases: Releases): string[] {
  return [
    "The upgrade is kubeadm's, without its preflight checks, and no node is drained.",
    ...(bringsAddOns(releases) ? [] : ['The upgrade leaves etcd as it is.']),
  ];
}

/** Like kind at its start, it does without the preflight checks: they pull images that a node does not need. */
export function upgradeCommand(releases: Releases, role: NodeSpec['role'], isFirst = true): string[] {
  if (role === 'worker') return ['kubeadm', 'upgrade', 'node', '--skip-phases=preflight'];
  const { version } = releases.to;
  const all = bringsAddOns(releases);
  const hasPhases = semver.minor(version) >= 32;
  if (!isFirst) {
    const phases = `preflight${hasPhases && !all ? ',addon/coredns' : ''}`;
    return ['kubeadm', 'upgrade', 'node', `--etcd-upgrade=${all}`, `--skip-phases=${phases}`];
  }
  const skip = hasPhases ? `--skip-phases=preflight${all ? '' : ',addon/coredns'}` : '--ignore-preflight-errors=all';
  return ['kubeadm', 'upgrade', 'apply', `v${version}`, '--force', `--etcd-upgrade=${all}`, skip];
}

/** By a rename: a program that runs cannot be written to. */
const INSTALL = 'for name; do to=$(command -v $name) && cp "$0/$name" "$to.new" && mv "$to.new" "$to" || exit; done';

const podSchema = z.object({
  metadata: z.object({ name: z.string(), annotations: z.record(z.string(), z.string()).default({}) }),
  status: z.object({ conditions: z.array(z.object({ type: z.string(), status: z.string() })).default([]) }),
});

/** Which of the control plane's pods are not ready, by a kubelet's own list. */
export function unreadyControlPlane(podList: string): string | undefined {
  const pods = z.object({ items: z.array(podSchema).nullable() }).parse(JSON.parse(podList)).items ?? [];
  const own = pods.filter(
    ({ metadata }) =>
      metadata.annotations['kubernetes.io/config.source'] === 'file' &&
      /^(etcd|kube-(apiserver|controller-manager|scheduler))-/.test(metadata.name),
  );
  if (own.length === 0) return 'the kubelet has not read their manifests';
  const unready = own.filter(
    ({ status }) => !status.conditions.some((one) => one.type === 'Ready' && one.status === 'True'),
  );
  return unready.length === 0 ? undefined : `not ready: ${unready.map(({ metadata }) => metadata.name).join(', ')}`;
}

/**
 * A kubelet of another minor may hash the static pods differently, and then replaces them all a little after its start.
 * Their mirrors in the API would still show the old ones as ready.
 */
async function awaitControlPlane({ signal }: Infrastructure, machines: Machines, name: string): Promise<void> {
  await waitFor(
    "the control plane's pods under the new kubelet",
    async () => {
      const { exitCode, stdout, stderr } = await machines.exec(name, [
        ...KUBECTL,
        'get',
        `--raw=/api/v1/nodes/${name}/proxy/pods`,
      ]);
      return notYetIf(exitCode === 0 ? unreadyControlPlane(stdout) : lastLines(stderr, 1));
    },
    { limit: 'clusterStart', signal, intervalMs: 1000 },
  );
}

/** As kubeadm's manual has it: the control plane first, and on each node kubeadm before the kubelet. */
export async function upgradeKind(
  infra: Infrastructure,
  { connection, machines }: { connection: KubernetesConnection; machines: Machines },
  upgrade: KindUpgrade,
): Promise<string> {
  const { loadImages } = flavours[upgrade.from.flavour].commands;
  const unpacked = `${sharedDirectory}/${await unpack(infra, upgrade.to, 'everything')}`;
  async function run({ name }: NodeSpec, command: string[]): Promise<void> {
    const { exitCode, stdout, stderr } = await machines.exec(name, command).catch(async (error: unknown) => {
      const crash = await crashLoop(infra);
      throw crash === undefined ? error : new Error(`The upgrade failed on ${name}: ${crash}`);
    });
    if (exitCode === 0) return;
    const why = (await crashLoop(infra)) ?? lastLines(stderr || stdout, 10);
    throw new Error(`The upgrade failed on ${name}, at ${command.slice(0, 3).join(' ')}: ${why}`);
  }

  // Every node first, since kube-proxy is rolled out as soon as the control plane is done.
  for (const node of infra.nodes) await run(node, [...loadImages.slice(0, -1), `${unpacked}/${node.role}.tar`]);
  const moves = ({ role }: NodeSpec): boolean => role === 'control-plane' || !upgrade.skewed;
  for (const node of infra.nodes.filter(moves)) {
    await run(node, ['sh', '-c', INSTALL, unpacked, 'kubeadm', 'kubectl']);
    await run(node, upgradeCommand(upgrade, node.role, node === infra.controlPlane));
    await run(node, ['sh', '-c', INSTALL, unpacked, 'kubelet']);
    await machines.restartAgent(node.name);
    if (node.role === 'control-plane') await awaitControlPlane(infra, machines, node.name);
  }
  await run(infra.controlPlane, ['rm', '-r', unpacked]);
  return awaitUpgrade(infra, connection, (node) => (moves(node) ? upgrade.to.kubeletVersion : undefined));
}
