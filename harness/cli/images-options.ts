import { access, constants, stat } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { REGISTRY } from '../config/schema.ts';
import { UsageError } from '../process/usage-error.ts';
import { messageOf } from '../process/errors.ts';
import type { Architecture } from '../containers/info.ts';

export interface ImagesOptions {
  config?: string;
  save?: string;
  load?: string;
  push?: string;
  platform?: string;
  own?: boolean;
  json?: boolean;
}

export function architectureIn(platform: string | undefined): Architecture | undefined {
  if (platform === undefined) return undefined;
  if (/^(linux\/)?(amd64|x86_64)$/.test(platform)) return 'amd64';
  if (/^(linux\/)?(arm64(\/v8)?|aarch64)$/.test(platform)) return 'arm64';
  throw new UsageError(`--platform is linux/amd64 or linux/arm64, not ${JSON.stringify(platform)}.`);
}

async function requireWritable(file: string): Promise<void> {
  // The archive is renamed into place, which would replace a device or a pipe.
  if ((await stat(file).catch(() => undefined))?.isFile() === false || /^$|\/$/.test(file)) {
    throw new UsageError(`--save needs the name of a file, and ${JSON.stringify(file)} is not one.`);
  }
  await access(`${dirname(resolve(file))}/`, constants.W_OK).catch((error: unknown) => {
    throw new UsageError(`Cannot write ${file}: ${messageOf(error)}`);
  });
}

/** Refuses a mistake before anything is built. */
export async function requireValid(written: string[], options: ImagesOptions): Promise<void> {
  architectureIn(options.platform);
  const given = (...names: (keyof ImagesOptions)[]): string[] =>
    names.filter((name) => options[name] !== undefined).map((name) => `--${name}`);
  const jobs = given('save', 'load', 'push', 'json');
  if (jobs.length > 1) throw new UsageError(`${jobs.join(' and ')} do not go together.`);
  if (options.load !== undefined && written.length + given('config', 'platform', 'own').length > 0) {
    throw new UsageError('--load takes all that is in the archive: give it no target and no other flag.');
  }
  if (options.save !== undefined && options.own) {
    throw new UsageError('--save and --own do not go together: an archive holds all that a run needs.');
  }
  if (options.push !== undefined && !REGISTRY.test(options.push)) {
    const form = 'a host with an optional port and path, in lower case and with no scheme';
    throw new UsageError(
      `--push needs ${form}, as in registry.example.com:5000/team. Got ${JSON.stringify(options.push)}.`,
    );
  }
  if (options.save !== undefined) await requireWritable(options.save);
}
