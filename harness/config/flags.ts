import { isArchive } from './builds.ts';
import { dashed, TARGET_FLAGS, type TargetFlag, type TargetFlags } from './flag-table.ts';
import { splitPaths } from './kubeconfig.ts';
import { absolute, EMPTY, Origin, type KeyPath } from './origin.ts';
import { settingsSchema, type Settings } from './schema.ts';
import { validated } from './validation.ts';

interface Given {
  flag: string;
  keys: string[];
  value: string | boolean | string[];
  isPath: boolean;
}

export function givenFlags(flags: TargetFlags): Given[] {
  const values: Record<string, Given['value'] | undefined> = flags;
  return Object.entries<TargetFlag>(TARGET_FLAGS).flatMap(([name, { key: keys = [name], isPath = false }]) => {
    const value = values[name];
    return value === undefined ? [] : [{ flag: `--${dashed(name)}`, keys, value, isPath }];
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

/** A flag's paths are relative to the working folder. */
function settingOf({ flag, value, isPath }: Given): Given['value'] {
  // An unset variable in a script must not turn a candidate into a stock release.
  if ([value].flat().includes('')) throw Origin.of(flag).mistake(EMPTY);
  const here = (path: string): string => (path.includes('://') ? path : absolute(process.cwd(), path));
  if (!isPath || typeof value === 'boolean') return value;
  if (Array.isArray(value)) return value.map(here);
  if (flag === '--kubeconfig') return splitPaths(value).map(here);
  return flag === '--image' && !isArchive(value, process.cwd()) ? value : here(value);
}

/** A flag replaces its key, and the key that is its alternative. */
export function withFlags(settings: Settings, flags: TargetFlags): Settings {
  const { image, binaries, chart, manifests, chartNamespace } = flags;
  const replaced = { ...(manifests && { chart: undefined, values: [] }), ...(chart && { manifests: [] }) };
  const cloudController: Record<string, unknown> = { ...settings.cloudController, ...replaced };
  const changes: Record<string, unknown> = {};
  for (const given of givenFlags(flags)) {
    const [key = '', cloudKey] = given.keys;
    changes[key] = cloudKey ? Object.assign(cloudController, { [cloudKey]: settingOf(given) }) : settingOf(given);
  }
  if (chartNamespace && !chart && !manifests && !settings.cloudController) {
    throw Origin.of('--chart-namespace').mistake('This is for a chart or manifests. Name those too.');
  }
  return defined({
    ...settings,
    ...((image ?? binaries) && { image: undefined, binaries: undefined }),
    ...validated(settingsSchema, changes, originWithFlags(Origin.of('The flags'), flags)),
  });
}
