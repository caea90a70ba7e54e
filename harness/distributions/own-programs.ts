import { open } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { statsOf } from '../config/origin.ts';
import { UsageError } from '../process/usage-error.ts';
import type { Architecture } from '../containers/info.ts';
import { digestOf } from '../containers/images/archive.ts';

/** A program that the user has built. */
export interface OwnProgram {
  name: string;
  file: string;
  /** Of its content, for cache keys: a rebuilt program keeps its path, and often its version. */
  digest: string;
}

/** Where build trees and unpacked releases keep their programs. The first that has a program gives it. */
function foldersFor(architecture: Architecture): string[] {
  const platform = `linux/${architecture}`;
  const output = ['local', 'dockerized'].map((build) => `${build}/bin/${platform}`);
  const release = ['server', 'node', 'client'].map((part) => `${part}/bin`);
  return [
    '.',
    ...output.flatMap((folder) => [folder, `_output/${folder}`]),
    ...release.flatMap((folder) => [folder, `kubernetes/${folder}`]),
    platform,
    `bin/${platform}`,
    `pkg/linux_${architecture}`,
    'dist/artifacts',
    'bin',
  ];
}

const ELF_MACHINES: Record<number, string> = { 3: '386', 21: 'ppc64le', 40: 'arm', 62: 'amd64', 183: 'arm64' };

/** Why a file that starts with these bytes cannot run on a node, if it cannot. */
function whyUnusable(start: Buffer, architecture: Architecture): string | undefined {
  if (start.toString('hex', 0, 2) === '1f8b') return 'is a compressed archive: unpack it, and give the folder';
  if (start.length < 20 || start.toString('latin1', 0, 4) !== '\x7fELF') {
    return `is not a Linux program: build it for linux/${architecture}`;
  }
  const machine = ELF_MACHINES[start.readUInt16LE(18)] ?? 'another architecture';
  return machine === architecture ? undefined : `is built for ${machine}, and the engine runs ${architecture}`;
}

async function requireUsable(file: string, architecture: Architecture): Promise<void> {
  const handle = await open(file);
  const { buffer, bytesRead } = await handle.read(Buffer.alloc(20), 0, 20).finally(() => handle.close());
  const why = whyUnusable(buffer.subarray(0, bytesRead), architecture);
  if (why !== undefined) throw new UsageError(`${file} ${why}.`);
}

const isFile = (path: string): boolean => statsOf(path)?.isFile() ?? false;

type Found = Omit<OwnProgram, 'digest'>;

export async function findPrograms(
  path: string,
  names: string[],
  architecture: Architecture,
): Promise<[Found, ...Found[]]> {
  const fileOf = (name: string): string | undefined => {
    if (isFile(path)) return names.length === 1 || basename(path).startsWith(name) ? path : undefined;
    return foldersFor(architecture)
      .flatMap((folder) => [join(path, folder, `${name}-${architecture}`), join(path, folder, name)])
      .find(isFile);
  };
  const found = names.flatMap((name) => {
    const file = fileOf(name);
    return file === undefined ? [] : [{ name, file }];
  });
  for (const { file } of found) await requireUsable(file, architecture);
  const [first, ...others] = found;
  if (first !== undefined) return [first, ...others];
  const wanted = new Intl.ListFormat('en', { type: 'disjunction' }).format(names);
  throw new UsageError(
    isFile(path)
      ? `${path} is not named ${wanted}. If it is an archive, unpack it and give the folder.`
      : `${path} holds no ${wanted} for linux/${architecture}.`,
  );
}

/**
 * Those of `names` that `path` has, and at least one. A single file is the only program that is asked for, or else the
 * one that its name starts with.
 */
export async function ownPrograms(
  path: string,
  names: string[],
  architecture: Architecture,
): Promise<[OwnProgram, ...OwnProgram[]]> {
  const [first, ...others] = await findPrograms(path, names, architecture);
  const digested = async (found: Found): Promise<OwnProgram> => ({ ...found, digest: await digestOf(found.file) });
  return Promise.all([digested(first), ...others.map(digested)]);
}
