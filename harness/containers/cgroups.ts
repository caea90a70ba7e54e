import { existsSync } from 'node:fs';
import { readdir, rmdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** Where runc puts the relative cgroup `name`, given the starting process's /proc/self/cgroup. */
export function cgroupDirectories(membership: string, name: string): string[] {
  const lines = membership.trim().split('\n');
  return lines.flatMap((line) => {
    const [, controllers = '', path = '/'] = /^\d+:([^:]*):(.*)$/.exec(line) ?? [];
    if (controllers !== '') return [join('/sys/fs/cgroup', controllers.replace('name=', ''), path, name)];
    // On cgroup v2 a group with processes cannot have controllers below it, so runc makes a sibling.
    return [
      lines.length > 1 ? join('/sys/fs/cgroup/unified', path, name) : join('/sys/fs/cgroup', dirname(path), name),
    ];
  });
}

async function deepestFirst(directory: string): Promise<string[]> {
  const entries = await readdir(directory, { withFileTypes: true }).catch(() => undefined);
  if (entries === undefined) return [];
  const below = entries.filter((entry) => entry.isDirectory()).map(({ name }) => deepestFirst(join(directory, name)));
  return [...(await Promise.all(below)).flat(), directory];
}

/** On cgroup v1, a frozen process does not die until it is thawed. */
export async function thawCgroups(directories: string[]): Promise<void> {
  for (const root of directories.filter((directory) => existsSync(join(directory, 'freezer.state')))) {
    for (const group of await deepestFirst(root))
      await writeFile(join(group, 'freezer.state'), 'THAWED').catch(() => {});
  }
}

/** Returns those that are still in use. */
export async function removeCgroups(directories: string[]): Promise<string[]> {
  for (const root of directories) for (const group of await deepestFirst(root)) await rmdir(group).catch(() => {});
  return directories.filter((directory) => existsSync(directory));
}
