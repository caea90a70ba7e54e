import { buildsOf, type Target } from '../config/target.ts';
import type { Architecture } from '../containers/info.ts';
import { findPrograms } from './own-programs.ts';
import { distributionOf } from './registry.ts';

/** Refuses binaries that the engine cannot run. Before there is one, either architecture will do. */
export async function requireUsableBinaries(target: Target, architecture?: Architecture): Promise<void> {
  const names = distributionOf(target.distribution).programs;
  const [likely, other] = process.arch === 'arm64' ? (['arm64', 'amd64'] as const) : (['amd64', 'arm64'] as const);
  for (const { binaries: path } of buildsOf(target)) {
    if (path === undefined) continue;
    await findPrograms(path, names, architecture ?? likely).catch((error: unknown) =>
      findPrograms(path, names, architecture ?? other).catch(() => Promise.reject(error)),
    );
  }
}
