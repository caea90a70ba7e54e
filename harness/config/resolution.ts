import { basename, extname, resolve } from 'node:path';
import { BoundedYaml, MANIFEST_LIMITS, SETTINGS_LIMITS } from './bounded-yaml.ts';
import { addOnImageOf, buildOf } from './builds.ts';
import { resolveTarget } from './catalogue.ts';
import { kindConfigSchema, type KindConfig } from './kind-config.ts';
import { kubeconfigOf, splitPaths } from './kubeconfig.ts';
import { readManifests } from './manifests.ts';
import { absolute, statsOf, type Origin } from './origin.ts';
import type { Settings } from './schema.ts';
import { hookNames, type Address, type AnyTarget, type ExternalTarget, type Subject, type Target } from './target.ts';
import { validated } from './validation.ts';
import { readYaml } from './yaml-file.ts';

const MAX_NODE_FILE_KIB = 4096;

function paths(written: string[], origin: Origin): string[] {
  return written.map((path, index) => origin.at(index).path(path, 'file or folder'));
}

/** Held to the limits only. Helm judges the syntax. */
function valuesFile(written: string, origin: Origin): string {
  const path = origin.path(written, 'file');
  new BoundedYaml(origin.text(path, MANIFEST_LIMITS.kiB), path, MANIFEST_LIMITS, {});
  return path;
}

function cloudControllerOf(source: Settings['cloudController'], origin: Origin): Subject['cloudController'] {
  if (!source) return undefined;
  return {
    ...source,
    chart: source.chart && origin.at('chart').path(source.chart, 'file or folder'),
    values: source.values.map((path, index) => valuesFile(path, origin.at('values', index))),
    manifests: paths(source.manifests, origin.at('manifests')),
  };
}

function filesOf({ files = {}, agentConfig = [] }: Settings, origin: Origin): Target['files'] {
  const contents: Target['files'] = {};
  for (const [onNode, path] of Object.entries(files)) {
    const at = origin.at('files', onNode);
    if (onNode.endsWith('/')) throw at.mistake('Name the file on the node, not its folder.');
    contents[onNode] = at.text(path, MAX_NODE_FILE_KIB);
  }
  for (const [index, path] of agentConfig.entries()) {
    if (typeof path !== 'string') continue;
    // Nomad reads the folder in the order of the names, and only these two endings. The image's own files start with 0.
    const ending = extname(path).toLowerCase() === '.json' ? 'json' : 'hcl';
    const name = `5${String(index).padStart(3, '0')}-${basename(path, extname(path)).replaceAll(/[^\w-]/g, '-')}`;
    contents[`/etc/nomad.d/${name}.${ending}`] = origin.at('agentConfig', index).text(path, MAX_NODE_FILE_KIB);
  }
  return contents;
}

function kindConfigOf(given: Settings['kindConfig'], at: Origin): KindConfig | undefined {
  if (given === undefined) return undefined;
  const { data, origin } =
    typeof given === 'string'
      ? readYaml(at.path(given, 'file'), at, { limits: SETTINGS_LIMITS, isNumber: () => true })
      : { data: given, origin: at };
  const config = validated(kindConfigSchema, data, origin);
  for (const mount of config.nodes?.flatMap((node) => node.extraMounts ?? []) ?? []) {
    mount.hostPath = absolute(origin.directory, mount.hostPath);
  }
  return config;
}

function workersOf({ workers }: Settings, kindConfig: KindConfig | undefined, origin: Origin): number | undefined {
  const listed = kindConfig?.nodes?.filter(({ role }) => role === 'worker').length ?? 0;
  if (workers !== undefined && workers < listed) {
    throw origin.at('workers').mistake(`kindConfig lists more workers: ${listed}. Remove this key, or some of those.`);
  }
  return workers ?? (listed || undefined);
}

function manifestsOf({ manifests = [] }: Settings, origin: Origin): string[] {
  const found = paths(manifests, origin);
  // Read now only for their mistakes.
  for (const [index, path] of found.entries()) readManifests(path, origin.at(index));
  return found;
}

function chartsOf({ charts = [] }: Settings, origin: Origin): Target['charts'] {
  const releases = new Set<string>();
  return charts.map(({ values, namespace = 'default', ...written }, index) => {
    const at = origin.at(index);
    const chart = at.at('chart').path(written.chart, 'file or folder');
    if (statsOf(chart)?.isDirectory() && !statsOf(resolve(chart, 'Chart.yaml')))
      throw at.at('chart').mistake(`${chart} has no Chart.yaml.`);
    const words = basename(chart)
      .toLowerCase()
      .replace(/(-v?\d+\.\d+\.\d+.*)?\.(tgz|tar\.gz)$/, '')
      .slice(0, 53);
    const release = written.release ?? words.match(/[a-z0-9]+/g)?.join('-') ?? 'add-on';
    if (releases.has(`${namespace}/${release}`))
      throw at.mistake(
        `Another chart is the release ${release} in ${namespace}. Give this one a \`release\` of its own.`,
      );
    releases.add(`${namespace}/${release}`);
    return { chart, namespace, release, values: values.map((path, nth) => valuesFile(path, at.at('values', nth))) };
  });
}

function jobFile(written: string, origin: Origin): string {
  const path = origin.path(written, 'file');
  // Read now only for its size. Nomad judges the syntax.
  origin.text(path, MAX_NODE_FILE_KIB);
  return path;
}

function addressOf(settings: Settings, origin: Origin): { address: Address; name: string } {
  const { nomadAddress, namespace, datacenters = [] } = settings;
  if (nomadAddress === undefined) {
    const found = kubeconfigOf(settings, origin);
    return { address: { platform: 'kubernetes', ...found }, name: found.context };
  }
  if (!URL.canParse(nomadAddress))
    throw origin.at('nomadAddress').mistake('This is not a URL. Check its host and port.');
  const url = nomadAddress.replace(/\/+$/, '');
  return { address: { platform: 'nomad', url, namespace, datacenters }, name: `nomad-${new URL(url).hostname}` };
}

function programOf(program: string, origin: Origin): string {
  if (/^[^/]*\s/.test(program)) throw origin.mistake('No shell reads a hook. Write it as a list: [program, argument].');
  if (program.includes('/')) return origin.path(program, 'program');
  const folders = splitPaths(process.env.PATH ?? '');
  if (folders.some((folder) => statsOf(resolve(origin.directory, folder, program))?.isFile())) return program;
  throw origin.mistake(`There is no program ${program} in PATH. For one beside this file, write ./${program}.`);
}

function hooksOf({ hooks = {} }: Settings, origin: Origin): ExternalTarget['hooks'] {
  const found: ExternalTarget['hooks'] = {};
  for (const name of hookNames) {
    const [program, ...args] = hooks[name] ?? [];
    if (program !== undefined) found[name] = [programOf(program, origin.at('hooks', name)), ...args];
  }
  return found;
}

/** Reads the files that valid settings name. An external cluster without a name is named for its context or its host. */
export function targetOf(settings: Settings & { name?: string }, origin: Origin, rerun: string[]): AnyTarget {
  const { name, distribution, kubeletVersion, upgradeFrom } = settings;
  const storage = settings.storageClasses ?? settings.csiPlugins ?? [];
  const ownSettings = Object.fromEntries(
    storage.flatMap(({ name: own, size: _size, ...rest }) => (Object.keys(rest).length > 0 ? [[own, rest]] : [])),
  );
  const subject: Omit<Subject, 'name'> = {
    rerun,
    csiDriver: settings.csi?.driver ?? 'auto',
    kubeletDirectory: settings.kubeletDirectory,
    ownStorage: [...new Set(storage.map((one) => one.name))],
    ownSizes: Object.fromEntries(storage.flatMap((one) => (one.size === undefined ? [] : [[one.name, one.size]]))),
    ...(Object.keys(ownSettings).length > 0 && { ownSettings }),
    podDefaults: settings.podDefaults,
    nodeIdentities: settings.nodeIdentities,
    timeouts: settings.timeouts,
    cloudController: cloudControllerOf(settings.cloudController, origin.at('cloudController')),
    installedCloudController: settings.installedCloudController,
    registry: settings.registry,
    imagePullSecrets: settings.imagePullSecrets ?? [],
  };
  if (distribution === undefined) {
    const found = addressOf(settings, origin);
    return {
      ...subject,
      name: name ?? found.name,
      address: found.address,
      disposable: settings.disposable ?? false,
      sharedDirectory: settings.sharedDirectory,
      hooks: hooksOf(settings, origin),
      directory: origin.directory,
    };
  }
  const stock = resolveTarget(distribution);
  const kindConfig = kindConfigOf(settings.kindConfig, origin.at('kindConfig'));
  return {
    ...stock,
    ...subject,
    ...buildOf(distribution, settings, origin),
    name: name ?? distribution,
    controlPlanes: settings.controlPlanes ?? stock.controlPlanes,
    workers: workersOf(settings, kindConfig, origin) ?? stock.workers,
    args: { ...stock.args, ...settings.args },
    files: filesOf(settings, origin),
    images: [...new Set(settings.images?.map((image, index) => addOnImageOf(image, origin.at('images', index))))],
    manifests: manifestsOf(settings, origin.at('manifests')),
    charts: chartsOf(settings, origin.at('charts')),
    jobs: settings.jobs?.map((path, index) => jobFile(path, origin.at('jobs', index))) ?? [],
    kindConfig,
    agentConfig: settings.agentConfig?.filter((item) => typeof item !== 'string') ?? [],
    kubeletVersion: kubeletVersion && buildOf(distribution, kubeletVersion, origin.at('kubeletVersion')),
    upgradeFrom: upgradeFrom && buildOf(distribution, upgradeFrom, origin.at('upgradeFrom')),
  };
}
