import { isArchive } from './builds.ts';
import { splitPaths } from './kubeconfig.ts';
import { absolute, EMPTY, Origin, type KeyPath } from './origin.ts';
import { settingsSchema, type Settings } from './schema.ts';
import { validated } from './validation.ts';

/** The flags that say what to test. */
export interface TargetFlags {
  image?: string;
  binaries?: string;
  upgradeFrom?: string;
  kubeletVersion?: string;
  kubeconfig?: string;
  context?: string;
  nomadAddress?: string;
  disposable?: boolean;
  chart?: string;
  values?: string[];
  manifests?: string[];
  chartNamespace?: string;
}

/** The key of a target that each flag stands for. */
const KEYS: Record<keyof TargetFlags, string[]> = {
  image: ['image'],
  binaries: ['binaries'],
  upgradeFrom: ['upgradeFrom'],
  kubeletVersion: ['kubeletVersion'],
  kubeconfig: ['kubeconfig'],
  context: ['context'],
  nomadAddress: ['nomadAddress'],
  disposable: ['disposable'],
  chart: ['cloudController', 'chart'],
  values: ['cloudController', 'values'],
  manifests: ['cloudController', 'manifests'],
  chartNamespace: ['cloudController', 'namespace'],
};

interface Given {
  flag: string;
  keys: string[];
  value: string | boolean | string[];
}

export function givenFlags(flags: TargetFlags): Given[] {
  const values: Record<string, Given['value'] | undefined> = { ...flags };
  return Object.entries(KEYS).flatMap(([name, keys]) => {
    const value = values[name];
    const flag = `--${name.replaceAll(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    return value === undefined ? [] : [{ flag, keys, value }];
  });
}

export function argumentsOf(flags: TargetFlags): string[] {
  return givenFlags(flags).flatMap(({ flag, value }) =>
    typeof value === 'boolean' ? [flag] : [value].flat().flatMap((one) => [flag, one]),
  );
}

/** Blames a flag for the keys that it set, and `origin` for the others. */
export function originWithFlags(origin: Origin, flags: TargetFlags): Origin {
  const blamed = (path: KeyPath): string | undefined =>
    givenFlags(flags).find(({ keys }) => path.length > 0 && keys.every((key, index) => (path[index] ?? key) === key))
      ?.flag;
  return new Origin(origin.directory, (path) => blamed(path) ?? origin.describe(path));
}

function defined<T extends object>(object: T): Partial<T> {
  const copy: Partial<T> = { ...object };
  for (const key in copy) if (copy[key] === undefined) delete copy[key];
  return copy;
}

/** A flag replaces its key, and the key that is its alternative. Its paths are relative to the working folder. */
export function withFlags(settings: Settings, flags: TargetFlags): Settings {
  for (const { flag, value } of givenFlags(flags)) {
    // An unset variable in a script must not turn a candidate into a stock release.
    if ([value].flat().includes('')) throw Origin.of(flag).mistake(EMPTY);
  }
  const here = (path: string): string => (path.includes('://') ? path : absolute(process.cwd(), path));
  const { image, binaries, kubeconfig, context, nomadAddress, disposable, chart, values, manifests } = flags;
  const cloud = defined({
    chart: chart && here(chart),
    values: values?.map(here),
    manifests: manifests?.map(here),
    namespace: flags.chartNamespace,
  });
  if (flags.chartNamespace && !chart && !manifests && !settings.cloudController) {
    throw Origin.of('--chart-namespace').mistake('This is for a chart or manifests. Name those too.');
  }
  const replaced = { ...(manifests && { chart: undefined, values: [] }), ...(chart && { manifests: [] }) };
  const changes = defined({
    image: image && isArchive(image, process.cwd()) ? here(image) : image,
    binaries: binaries && here(binaries),
    kubeconfig: kubeconfig && splitPaths(kubeconfig).map(here),
    upgradeFrom: flags.upgradeFrom,
    kubeletVersion: flags.kubeletVersion,
    context,
    nomadAddress,
    disposable,
    cloudController: Object.keys(cloud).length > 0 ? { ...settings.cloudController, ...replaced, ...cloud } : undefined,
  });
  return defined({
    ...settings,
    ...((image ?? binaries) && { image: undefined, binaries: undefined }),
    ...validated(settingsSchema, changes, originWithFlags(Origin.of('The flags'), flags)),
  });
}
