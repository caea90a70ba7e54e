import { officialNodeImage, releases } from '../config/catalogue.ts';
import { configurationFile } from '../config/location.ts';
import { printable, printableJson } from '../report/text.ts';

interface Item {
  id: string;
  title: string;
  selfTest?: boolean;
}

async function targets(config: string | undefined): Promise<Item[]> {
  const hasFile = configurationFile(config) !== undefined;
  const entries = hasFile ? (await import('../config/configuration.ts')).loadConfiguration(config).entries : [];
  const own = entries.map(({ entry, origin }) => {
    const { name, distribution, version, image, binaries } = entry;
    const what = [distribution ?? 'an external cluster', version, image, binaries].filter((part) => part !== undefined);
    return { id: name, title: `${what.join(' ')} (${origin.describe()})`, distribution, version, image };
  });
  const stock = releases.map((release) => ({
    id: `${release.distribution}@${release.minor}`,
    title: `${release.version}${(release.packaged ?? release.version) === release.version ? '' : `, or ${release.packaged} where it is assembled`}`,
    distribution: release.distribution,
    version: release.version,
    image: officialNodeImage(release),
  }));
  return [...own, ...stock];
}

type Subject = 'checks' | 'faults' | 'controls' | 'targets';
type Options = { json?: boolean; config?: string };

async function itemsOf(what: Subject, { json, config }: Options): Promise<Item[]> {
  if (what === 'targets') return targets(config);
  const { describeCheck, describeControl, describeFault, knownChecks } = await import('./descriptions.ts');
  const { allControls, allFaults } = await import('../../suites/index.ts');
  const checks = await knownChecks(config);
  // A description matches globs against every check, and only JSON shows what that finds.
  if (what === 'faults') return json ? allFaults.map(describeFault) : allFaults;
  if (what === 'controls') return json ? allControls.map(describeControl) : allControls;
  return json ? checks.map(describeCheck) : checks;
}

export async function list(what: Subject, options: Options): Promise<number> {
  const items = await itemsOf(what, options);
  const width = Math.max(...items.map(({ id }) => id.length));
  const lines = items.map(
    ({ id, title, selfTest }) => `${id.padEnd(width)}  ${title}${selfTest ? ' (self-test)' : ''}`,
  );
  console.log(options.json ? printableJson(items) : printable(lines.join('\n')));
  return 0;
}
