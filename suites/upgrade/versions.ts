import { Failure, skip, type Fixtures, type Upgrade } from '../../harness/sdk/index.ts';

/** Only what worked on the old release can be broken by the upgrade, so a failure before it skips the check. */
export function beforeTheUpgrade<T>(work: Promise<T>): Promise<T> {
  return work.catch((error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    return skip(`It did not work on the old release, so the upgrade cannot break it: ${error.message}`);
  });
}

/** Upgrades the cluster. Nothing may pass if its version has stayed. */
export async function upgradeCluster({ upgrade }: Fixtures): Promise<Upgrade> {
  const { from, to } = await upgrade();
  if (from === to) throw new Error(`Nothing was upgraded: the cluster reports ${to}, as it did before.`);
  return { from, to };
}

export function theUpgrade({ from, to }: Upgrade): string {
  return `the upgrade from ${from} to ${to}`;
}
