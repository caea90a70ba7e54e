import { officialNodeImage, releases } from '../config/catalogue.ts';
import { configurationFile } from '../config/location.ts';
import { printable, printableJson } from '../report/text.ts';

interface Item {
  id: string;
  title: string;
  selfTest?: boolean;
}

async function targets(config: string | undefined): Promise<Item[]> {
  const { entries } =
    configurationFile(config) === undefined
      ? { entries: [] }
      : (await import('../config/configuration.ts')).loadConfiguration(config);
  const own = entries.map(({ entry, origin }) => {
    const { name, distribution, version, image, binaries } = entry;
    const what = [distribution ?? 'an external cluster', version, image, binaries].filter((part) => part !== undefined);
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

export async function list(
  what: 'checks' | 'faults' | 'controls' | 'targets',
  { json, config }: { json?: boolean; config?: string },
): Promise<number> {
  const items: Item[] =
    what === 'targets' ? await targets(config) : (await (await import('./descriptions.ts')).descriptions(config))[what];
  const width = Math.max(...items.map(({ id }) => id.length));
  const lines = items.map(
    ({ id, title, selfTest }) => `${id.padEnd(width)}  ${title}${selfTest ? ' (self-test)' : ''}`,
  );
  console.log(json ? printableJson(items) : printable(lines.join('\n')));
  return 0;
}
