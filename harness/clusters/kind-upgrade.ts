import semver from 'semver';
import type { KubernetesConnection } from '../checks/connection.ts';
import { lastLines } from '../engine/command.ts';
import { unpack, type KindRelease } from './kind-release.ts';
import { awaitUpgrade } from './kubernetes-start.ts';
import { machinesOf, type MachinePlan } from './machines.ts';
import { crashLoop } from './node-trouble.ts';
import { sharedDirectory, type Site, type SiteNode } from './site.ts';

export interface KindUpgrade {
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
export function upgradeCommand(releases: Releases, role: SiteNode['role']): string[] {
  if (role === 'worker') return ['kubeadm', 'upgrade', 'node', '--skip-phases=preflight'];
  const { version } = releases.to;
  const all = bringsAddOns(releases);
  const hasPhases = semver.minor(version) >= 32;
  const skip = hasPhases ? `--skip-phases=preflight${all ? '' : ',addon/coredns'}` : '--ignore-preflight-errors=all';
  return ['kubeadm', 'upgrade', 'apply', `v${version}`, '--force', `--etcd-upgrade=${all}`, skip];
}

/** By a rename: a program that runs cannot be written to. */
const INSTALL = 'for name; do to=$(command -v $name) && cp "$0/$name" "$to.new" && mv "$to.new" "$to" || exit; done';

/** As kubeadm's manual has it: the control plane first, and on each node kubeadm before the kubelet. */
export async function upgradeKind(
  site: Site,
  { connection, plan }: { connection: KubernetesConnection; plan: MachinePlan },
  upgrade: KindUpgrade,
): Promise<string> {
  const machines = machinesOf(plan, site.signal);
  const kit = `${sharedDirectory}/${await unpack(site, upgrade.to, 'everything')}`;
  async function run({ name }: SiteNode, command: string[]): Promise<void> {
    const { exitCode, stdout, stderr } = await machines.exec(name, command).catch(async (error: unknown) => {
      const crash = await crashLoop(site);
      throw crash === undefined ? error : new Error(`The upgrade failed on ${name}: ${crash}`);
    });
    if (exitCode === 0) return;
    const why = (await crashLoop(site)) ?? lastLines(stderr || stdout, 10);
    throw new Error(`The upgrade failed on ${name}, at ${command.slice(0, 3).join(' ')}: ${why}`);
  }

  // Every node first, since kube-proxy is rolled out as soon as the control plane is done.
  for (const node of site.nodes) await run(node, [...plan.commands.loadImages.slice(0, -1), `${kit}/${node.role}.tar`]);
  const moves = ({ role }: SiteNode): boolean => role === 'control-plane' || !upgrade.skewed;
  for (const node of site.nodes.filter(moves)) {
    await run(node, ['sh', '-c', INSTALL, kit, 'kubeadm', 'kubectl']);
    await run(node, upgradeCommand(upgrade, node.role));
    await run(node, ['sh', '-c', INSTALL, kit, 'kubelet']);
    await machines.restartAgent(node.name);
  }
  await run(site.controlPlane, ['rm', '-r', kit]);
  return awaitUpgrade(site, connection, (node) => (moves(node) ? upgrade.to.kubeletVersion : undefined));
}
