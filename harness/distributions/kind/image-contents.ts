import { readFile } from 'node:fs/promises';
import semver from 'semver';
import { MAX_KUBELET_SKEW } from '../../config/target.ts';
import { UsageError } from '../../process/usage-error.ts';
import { docker, tryDocker } from '../../containers/client.ts';
import { lastLines } from '../../process/command.ts';
import { fixturePath } from '../../process/fixture-path.ts';
import type { Image } from '../../containers/images/image.ts';
import { withContainer } from '../../containers/images/temporary-container.ts';
import { sharedDirectory, type Infrastructure } from '../infrastructure.ts';

/** What a kind node image turns out to hold. Where it came from does not tell: a user's may be made from ours. */
export interface KindRelease {
  image: Image;
  /** `official` nodes run systemd, as kindest/node does. `assembled` ones run seatrial's init. */
  flavour: 'official' | 'assembled';
  /** The control plane's. */
  version: string;
  kubeletVersion: string;
  kubeletPath: string;
}

const LOOK =
  'cat /kind/version && echo && kubelet --version && command -v kubelet && { ls /seatrial/init.sh 2>/dev/null || true; }';

export async function releaseIn({ engine }: Infrastructure, image: Image): Promise<KindRelease> {
  const { stdout, failure } = await withContainer(
    engine,
    ['--network=none', '--entrypoint=sh', image.reference, '-c', LOOK],
    (container) => tryDocker(engine, ['start', '--attach', container]),
  );
  const [, version, kubeletVersion, kubeletPath, init] =
    /^v?(\S+)\s+Kubernetes v(\S+)\s+(\S+)\s*(\S+)?/.exec(stdout) ?? [];
  if (version === undefined || kubeletVersion === undefined || kubeletPath === undefined) {
    throw new UsageError(
      `${image.reference} is not a kind node image, which has a /kind/version and a kubelet: ${lastLines(failure || stdout, 1)}`,
    );
  }
  return { image, flavour: init === undefined ? 'official' : 'assembled', version, kubeletVersion, kubeletPath };
}

/** Why these versions make no cluster, if they do not. A user's build may have stated none. */
export function versionConflict({
  start,
  upgrade,
  kubelets,
}: Partial<Record<'upgrade' | 'kubelets', string>> & { start: string }): string | undefined {
  const ahead = (one: string, other: string): number => semver.minor(one) - semver.minor(other);
  if (upgrade === start) return `There is nothing to upgrade: both builds are ${start}.`;
  if (upgrade !== undefined && ![0, 1].includes(ahead(upgrade, start))) {
    return `kubeadm upgrades within a minor or to the next, and not from ${start} to ${upgrade}.`;
  }
  if (kubelets === undefined) return undefined;
  const server = [start, upgrade ?? start].find(
    (one) => ahead(one, kubelets) < 0 || ahead(one, kubelets) > MAX_KUBELET_SKEW,
  );
  return (
    server &&
    `Kubelets may be 0 to ${MAX_KUBELET_SKEW} minors behind the API server, and ${kubelets} is not, at ${server}.`
  );
}

/** Copies a release's kubelet, or all that an upgrade takes, to a folder that the nodes share. Returns its name there. */
export async function unpack(
  infra: Infrastructure,
  { image }: KindRelease,
  part: 'kubelet' | 'everything',
): Promise<string> {
  const folder = `release-${part}`;
  const script = await readFile(fixturePath('images', 'kind-release.sh'), 'utf8');
  const options = [
    '--network=none',
    '--security-opt=seccomp=unconfined',
    `--volume=${infra.volume}:${sharedDirectory}`,
  ];
  const command = ['-c', script, 'unpack', `${sharedDirectory}/${folder}`, part];
  const create = [...options, '--entrypoint=sh', image.reference, ...command];
  await withContainer(infra.engine, create, (container) => docker(infra.engine, ['start', '--attach', container]));
  return folder;
}
