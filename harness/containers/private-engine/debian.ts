import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { cached, cachePath, contentKey } from '../cache.ts';
import { attempt, output, together } from '../../process/command.ts';
import type { Architecture } from '../info.ts';
import type { Progress } from '../../process/progress.ts';

export const DEBIAN = { suite: 'trixie', keyring: '/usr/share/keyrings/debian-archive-keyring.gpg' };
const { suite, keyring } = DEBIAN;

/** What the private engine and every assembled node are made of. */
export const basePackages = [
  ['base-files', 'libc-bin', 'bash', 'dash', 'busybox', 'coreutils', 'findutils', 'grep', 'sed', 'tini'],
  ['util-linux', 'mount', 'iproute2', 'iptables'],
  ['containerd', 'runc', 'containernetworking-plugins', 'docker.io', 'docker-cli'],
].flat();

// What the packages' install scripts would have made. They are not run: that needs root, and the same architecture.
const links = {
  'var/run': '../run',
  'usr/bin/awk': 'mawk',
  ...Object.fromEntries(
    ['iptables', 'ip6tables'].flatMap((tool) =>
      ['', '-save', '-restore'].map((suffix) => [`usr/sbin/${tool}${suffix}`, 'xtables-nft-multi']),
    ),
  ),
};
const files = {
  'etc/passwd': 'root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534:nobody:/nonexistent:/bin/false\n',
  'etc/group': 'root:x:0:\nnogroup:x:65534:\n',
  'etc/nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files dns\n',
};

export function debianRootKey(architecture: Architecture): string {
  return contentKey(suite, basePackages, links, files, architecture);
}

/** Its name in the cache. */
export function debianRootName(architecture: Architecture): string {
  return `debian-${debianRootKey(architecture)}`;
}

/** Whether `debianRoot` can give one: it is in the cache, or apt can fetch its packages. */
export async function hasDebianRoot(architecture: Architecture): Promise<boolean> {
  return existsSync(cachePath('built', debianRootName(architecture))) || (await debianMirror()) !== undefined;
}

/** The Debian archive among this machine's apt sources. */
export async function debianMirror(): Promise<string | undefined> {
  if (!existsSync(keyring)) return undefined;
  const sources = async (...flags: string[]): Promise<string[]> =>
    (await attempt('apt-get', ['indextargets', ...flags, '--format', '$(REPO_URI) $(LABEL)'])).stdout.split('\n');
  // Labels are known only after an `apt-get update`.
  const line =
    (await sources()).find((each) => each.endsWith(' Debian')) ??
    (await sources('--no-release-info')).find((each) => /\/debian(\/|\.list\/?) /.test(each));
  return line?.split(' ')[0];
}

/** Fetches packages and all that they depend on into `scratch`, and returns their files. */
export async function downloadPackages(
  packages: string[],
  scratch: string,
  architecture: Architecture,
  signal?: AbortSignal,
): Promise<string[]> {
  const mirror = await debianMirror();
  if (mirror === undefined) throw new Error("This machine's apt has no Debian source to take packages from.");
  for (const folder of ['lists/partial', 'archives/partial', 'none']) {
    await mkdir(join(scratch, folder), { recursive: true });
  }
  await writeFile(join(scratch, 'status'), '');
  await writeFile(join(scratch, 'sources.list'), `deb [signed-by=${keyring}] ${mirror} ${suite} main\n`);
  // The machine's proxies and credentials apply. Its hooks, pins and state are kept out.
  const hooks = ['APT::Update::Pre-Invoke', 'APT::Update::Post-Invoke', 'APT::Update::Post-Invoke-Success'];
  const cleared = [...hooks, 'Acquire::IndexTargets::deb::DEP-11', 'APT::Architectures', 'APT::Default-Release'];
  await writeFile(join(scratch, 'apt.conf'), cleared.map((name) => `#clear ${name};\n`).join(''));
  const settings = Object.entries({
    'Dir::Etc::SourceList': join(scratch, 'sources.list'),
    'Dir::Etc::SourceParts': join(scratch, 'none'),
    'Dir::Etc::PreferencesParts': join(scratch, 'none'),
    'Dir::State::Lists': join(scratch, 'lists'),
    'Dir::State::Status': join(scratch, 'status'),
    'Dir::Cache': scratch,
    'APT::Architecture': architecture,
    'APT::Architectures::': architecture,
    'APT::Install-Recommends': 'false',
    'APT::Update::Error-Mode': 'any',
    'Acquire::Languages': 'none',
    'Acquire::Retries': '3',
    'Debug::NoLocking': 'true',
  }).map(([name, value]) => `-o${name}=${value}`);
  const options = ['-qq', '-c', join(scratch, 'apt.conf'), ...settings];
  await output('apt-get', [...options, 'update'], { signal });
  await output('apt-get', [...options, 'install', '--download-only', ...packages], { signal });
  const archives = join(scratch, 'archives');
  return (await readdir(archives)).filter((name) => name.endsWith('.deb')).map((name) => join(archives, name));
}

/** A Debian root file system in the cache, unpacked from packages. Nothing is installed on the machine. */
export function debianRoot(architecture: Architecture, progress: Progress, signal?: AbortSignal): Promise<string> {
  return cached(debianRootName(architecture), signal, (root, scratch) =>
    progress.task('Unpack Docker and containerd from Debian packages', async () => {
      const packages = await downloadPackages(basePackages, scratch, architecture, signal);
      const unpack = (file: string): Promise<string> => output('dpkg-deb', ['--extract', file, root], { signal });
      // base-files goes first: it makes /bin and /lib links into /usr.
      const isFirst = (file: string): boolean => file.includes('/base-files_');
      await together(packages.filter(isFirst).map(unpack));
      const limit = pLimit(4);
      await together(packages.filter((file) => !isFirst(file)).map((file) => limit(unpack, file)));
      for (const unused of ['doc', 'info', 'locale', 'man']) {
        await rm(join(root, 'usr/share', unused), { recursive: true, force: true });
      }
      await mkdir(join(root, 'usr/lib/modules'), { recursive: true });
      for (const [path, target] of Object.entries(links)) {
        await rm(join(root, path), { recursive: true, force: true });
        await symlink(target, join(root, path));
      }
      for (const [path, content] of Object.entries(files)) await writeFile(join(root, path), content);
    }),
  );
}
