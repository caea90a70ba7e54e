import { officialNodeImage, releases } from '../config/catalogue.ts';
import { loadConfiguration, type Configuration } from '../config/configuration.ts';
import { printable } from '../report/text.ts';
import { describeChecks, faultDescriptions } from './descriptions.ts';

interface Item {
  id: string;
  title: string;
  selfTest?: boolean;
}

function targets({ entries }: Configuration): Item[] {
  const own = entries.map(({ entry, origin }) => {
    const { name, distribution, version, image, binaries } = entry;
    const what = [distribution ?? 'a running cluster', version, image, binaries].filter((part) => part !== undefined);
    return { id: name, title: `${what.join(' ')} (${origin.describe()})`, distribution, version, image };
  });
  const stock = releases.map((release) => ({
    id: `${release.distribution}@${release.minor}`,
    title: `${release.version}${release.packaged === undefined ? '' : `, or ${release.packaged} where it is assembled`}`,
    distribution: release.distribution,
    version: release.version,
    image: officialNodeImage(release),
  }));
  return [...own, ...stock];
}

const LISTS = { checks: describeChecks, faults: () => faultDescriptions, targets };

export async function list(
  what: keyof typeof LISTS,
  { json, config }: { json?: boolean; config?: string },
): Promise<number> {
  const items: Item[] = await LISTS[what](loadConfiguration(config));
  const width = Math.max(...items.map(({ id }) => id.length));
  const lines = items.map(
    ({ id, title, selfTest }) => `${id.padEnd(width)}  ${title}${selfTest ? ' (self-test)' : ''}`,
  );
  console.log(json ? JSON.stringify(items, null, 2) : printable(lines.join('\n')));
  return 0;
}
