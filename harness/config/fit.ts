import type { TargetType } from '../distributions/distribution.ts';
import { distributionNames, distributionOf, externalTypes, type DistributionName } from '../distributions/registry.ts';
import type { Origin } from './origin.ts';
import type { Settings } from './schema.ts';
import type { ComponentArgs } from './target.ts';

export type TargetTypeName = DistributionName | keyof typeof externalTypes;

const STARTED = distributionNames;
const EXTERNAL: TargetTypeName[] = ['external-kubernetes', 'external-nomad'];
const ALL = [...STARTED, ...EXTERNAL];

const typeNamed = (name: TargetTypeName): TargetType =>
  name === 'external-kubernetes' || name === 'external-nomad' ? externalTypes[name] : distributionOf(name);
const takingKey = (key: keyof Settings): TargetTypeName[] => ALL.filter((name) => typeNamed(name).keys.includes(key));
const takingArg = (key: keyof ComponentArgs): TargetTypeName[] =>
  ALL.filter((name) => typeNamed(name).args.includes(key));

const KUBERNETES = ALL.filter((name) => typeNamed(name).platform === 'kubernetes');
const NOMAD = ALL.filter((name) => typeNamed(name).platform === 'nomad');
const GROUPS = new Map<readonly TargetTypeName[], string>([
  [STARTED, 'a cluster that seatrial starts'],
  [EXTERNAL, 'an external cluster'],
  [KUBERNETES, 'Kubernetes'],
]);

/** The types of target that each key means something to. */
export const KEY_FITS: Record<keyof Settings, readonly TargetTypeName[]> = {
  distribution: STARTED,
  version: STARTED,
  image: STARTED,
  binaries: STARTED,
  controlPlanes: STARTED,
  workers: STARTED,
  args: STARTED,
  files: STARTED,
  images: STARTED,
  upgradeFrom: STARTED,
  manifests: takingKey('manifests'),
  charts: takingKey('charts'),
  jobs: takingKey('jobs'),
  kubeletVersion: takingKey('kubeletVersion'),
  kindConfig: takingKey('kindConfig'),
  agentConfig: takingKey('agentConfig'),
  kubeconfig: takingKey('kubeconfig'),
  context: takingKey('context'),
  nomadAddress: takingKey('nomadAddress'),
  namespace: takingKey('namespace'),
  datacenters: takingKey('datacenters'),
  disposable: EXTERNAL,
  sharedDirectory: EXTERNAL,
  hooks: EXTERNAL,
  kubeletDirectory: KUBERNETES,
  storageClasses: KUBERNETES,
  cloudController: KUBERNETES,
  installedCloudController: KUBERNETES,
  imagePullSecrets: KUBERNETES,
  csiPlugins: NOMAD,
  podDefaults: KUBERNETES,
  nodeIdentities: KUBERNETES,
  timeouts: ALL,
  csi: ALL,
  registry: ALL,
};

export const ARG_FITS: Record<keyof ComponentArgs, readonly TargetTypeName[]> = {
  apiServer: takingArg('apiServer'),
  controllerManager: takingArg('controllerManager'),
  scheduler: takingArg('scheduler'),
  kubelet: takingArg('kubelet'),
  server: takingArg('server'),
  agent: takingArg('agent'),
};

/** What does a key's job on other types of target. */
const COUNTERPARTS: Record<string, (keyof Settings)[]> = {
  storageClasses: ['csiPlugins'],
  csiPlugins: ['storageClasses'],
  kindConfig: ['agentConfig', 'files'],
  agentConfig: ['kindConfig', 'files'],
  manifests: ['jobs'],
  charts: ['jobs'],
  jobs: ['manifests'],
  upgradeFrom: ['hooks'],
};

export function targetTypeOf(settings: Settings): TargetTypeName | undefined {
  if (settings.kubeconfig !== undefined || settings.context !== undefined) return 'external-kubernetes';
  return settings.nomadAddress === undefined ? settings.distribution : 'external-nomad';
}

function wrongTypeMessage(fits: readonly TargetTypeName[], typeName: TargetTypeName, fix = 'Remove it.'): string {
  const meant = GROUPS.get(fits) ?? fits.map((one) => typeNamed(one).title).join(' or ');
  return `This is for ${meant}, and the target is ${typeNamed(typeName).title}. ${fix}`;
}

/** Refuses a key that would be ignored: the run would test something other than what was meant. */
export function requireKeysFit(settings: Settings, origin: Origin): void {
  const typeName = targetTypeOf(settings);
  if (typeName === undefined) {
    throw origin.mistake(
      `Add distribution (${distributionNames.join(', ')}) to start a cluster, or kubeconfig, context or nomadAddress for an external one.`,
    );
  }
  for (const [key, fits] of Object.entries(KEY_FITS)) {
    if (!(key in settings) || fits.includes(typeName)) continue;
    const other = COUNTERPARTS[key]?.find((one) => KEY_FITS[one].includes(typeName));
    throw origin.at(key).mistake(wrongTypeMessage(fits, typeName, other && `Remove it, or use ${other}.`));
  }
  const given: Record<string, string[] | undefined> = settings.args ?? {};
  for (const [key, fits] of Object.entries(ARG_FITS)) {
    if (given[key]?.length && !fits.includes(typeName))
      throw origin.at('args', key).mistake(wrongTypeMessage(fits, typeName));
  }
  const { chart, values = [], manifests = [] } = settings.cloudController ?? {};
  if (chart !== undefined && manifests.length > 0) {
    throw origin.at('cloudController', 'manifests').mistake('Give a chart or manifests, not both.');
  }
  if (chart === undefined && values.length > 0) {
    throw origin.at('cloudController', 'values').mistake('Values are for a chart. Name the chart too.');
  }
}
