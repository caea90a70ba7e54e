import { officialNodeImage, releases } from '../config/catalogue.ts';
import { checkDescriptions, faultDescriptions } from './descriptions.ts';

const targets = releases.map((release) => ({
  id: `${release.distribution}@${release.minor}`,
  title: `${release.version}${release.packaged === undefined ? '' : `, or ${release.packaged} where it is assembled`}`,
  distribution: release.distribution,
  version: release.version,
  image: officialNodeImage(release),
}));

const LISTS = { checks: checkDescriptions, faults: faultDescriptions, targets };

export function list(what: keyof typeof LISTS, { json }: { json?: boolean }): number {
  const items: { id: string; title: string; selfTest?: boolean }[] = LISTS[what];
  const width = Math.max(...items.map(({ id }) => id.length));
  const lines = items.map(
    ({ id, title, selfTest }) => `${id.padEnd(width)}  ${title}${selfTest ? ' (self-test)' : ''}`,
  );
  console.log(json ? JSON.stringify(items, null, 2) : lines.join('\n'));
  return 0;
}
