import type { CheckInfo } from '../sdk/check.ts';
import type { Connection } from '../sdk/connection.ts';
import type { Deployment } from '../sdk/deployment.ts';
import { counted } from '../report/text.ts';

function count(checks: CheckInfo[], nodes: number): number {
  const own = checks.map(({ volumes = 0 }) => (volumes === 'one for each node' ? nodes : volumes));
  // The checks that need `storage` begin with one volume that they share.
  return own.reduce((sum, one) => sum + one, Number(checks.some(({ needs }) => needs.includes('storage'))));
}

/** What the checks will ask of the user's storage, in words for the cluster's owner. */
export function plannedVolumes(
  checks: CheckInfo[],
  { platform, nodes }: Pick<Connection, 'platform' | 'nodes'>,
  { ownStorage, ownSizes }: Pick<Deployment, 'ownStorage' | 'ownSizes'>,
): string[] {
  const isKubernetes = platform === 'kubernetes';
  const defaultSize = isKubernetes ? '1Gi' : '1GiB';
  const line = (some: CheckInfo[], size: string, source: string): string[] => {
    const most = count(some, nodes.length);
    const grown = some.filter(({ needs }) => needs.includes('expansion')).length;
    const extras = [
      ...(grown > 0 ? [`${grown} of them grown to twice that`] : []),
      ...(some.some(({ needs, volumes }) => needs.includes('snapshots') && volumes) ? ['one snapshot'] : []),
    ];
    const offered = extras.length > 0 ? `; if it offers that, ${extras.join(' and ')}` : '';
    return most > 0 ? [`up to ${counted(most, 'volume')} of ${size} from ${source}${offered}`] : [];
  };
  const sizes = new Map(Object.entries(ownSizes));
  const onDefault = checks.filter(({ needs }) => needs.includes('storage'));
  return [
    ...ownStorage.flatMap((own) => line(checks, sizes.get(own) ?? defaultSize, own)),
    ...(isKubernetes ? line(onDefault, defaultSize, 'the default StorageClass, unless it is named above') : []),
  ];
}
