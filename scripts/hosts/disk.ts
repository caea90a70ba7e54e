// The virtual machine's system: Debian with Docker and Podman, and a user who is not root.
import { readFile } from 'node:fs/promises';
import { $, fs, glob, path } from 'zx';
import { cached, contentKey } from '../../harness/containers/cache.ts';
import { DEBIAN, debianMirror } from '../../harness/containers/private-engine/debian.ts';

export const USER = 'tester';

const PACKAGES = [
  ['linux-image-cloud-amd64', 'systemd-sysv', 'udev', 'dbus', 'dbus-user-session', 'libpam-systemd', 'apparmor'],
  ['openssh-server', 'iproute2', 'iptables', 'nftables', 'procps', 'ca-certificates'],
  ['docker.io', 'docker-cli', 'podman', 'netavark', 'aardvark-dns', 'uidmap', 'passt'],
].flat();

/** The folder in the cache that holds `disk`, `vmlinuz`, `initrd.img` and the SSH `key`. The disk keeps the engines' images. */
export async function systemDisk(): Promise<string> {
  const setUp = await readFile('scripts/hosts/set-up.sh', 'utf8');
  return cached(`hosts-${contentKey(DEBIAN.suite, PACKAGES, setUp)}`, undefined, async (folder, scratch) => {
    const mirror = await debianMirror();
    if (mirror === undefined) throw new Error("This machine's apt has no Debian source to take packages from.");
    const [root, key] = [path.join(scratch, 'root'), path.join(folder, 'key')];
    await fs.mkdir(folder);
    await $`ssh-keygen -q -t ed25519 -N '' -C '' -f ${key}`;
    const hooks = [
      `upload ${key}.pub /key.pub`,
      'upload scripts/hosts/set-up.sh /set-up.sh',
      `chroot "$1" sh /set-up.sh ${USER}`,
    ];
    const options = [
      `--include=${PACKAGES.join()}`,
      `--keyring=${DEBIAN.keyring}`,
      ...hooks.map((hook) => `--customize-hook=${hook}`),
    ];
    await $({
      stdio: 'inherit',
    })`mmdebstrap --variant=minbase ${options} ${DEBIAN.suite} ${root} ${`deb ${mirror} ${DEBIAN.suite} main`}`;
    for (const name of ['vmlinuz', 'initrd.img']) {
      const [file = name] = await glob(`boot/${name}-*`, { cwd: root });
      await fs.copy(path.join(root, file), path.join(folder, name));
    }
    await $`mke2fs -q -t ext4 -d ${root} ${path.join(folder, 'disk')} 40G`;
  });
}

/** A second disk with Node, the packed package as npm installs it, and a cache that has all that `targets` need. */
export async function packageDisk(scratch: string, targets: string[]): Promise<string> {
  const [root, disk, archive] = [
    path.join(scratch, 'package'),
    path.join(scratch, 'package.disk'),
    path.join(scratch, 'images.tar'),
  ];
  const project = path.join(root, 'project');
  await fs.outputJson(path.join(project, 'package.json'), { private: true });
  const packed = (await $`npm pack --silent --ignore-scripts --pack-destination ${scratch}`).stdout.trim();
  await $({ cwd: project })`npm install --ignore-scripts --no-audit --no-fund ${path.join(scratch, packed)}`;
  await fs.copy(process.execPath, path.join(root, 'bin', 'node'), { dereference: true });

  const cli = [process.execPath, 'dist/harness/cli/main.js', 'images'];
  await $({ stdio: 'inherit' })`${cli} ${targets} --platform linux/amd64 --save ${archive}`;
  await $({ env: { ...process.env, SEATRIAL_CACHE: path.join(root, 'cache') } })`${cli} --load ${archive}`;
  await fs.remove(archive);
  await $`chmod -R a+rX ${root}`;
  await $`mke2fs -q -t ext4 -d ${root} ${disk} 20G`;
  await fs.remove(root);
  return disk;
}
