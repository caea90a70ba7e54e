import type { Origin } from './origin.ts';
import type { Settings } from './schema.ts';
import { distributions, type ComponentArgs } from './target.ts';

const SORTS = {
  kind: 'kind',
  k3s: 'k3s',
  nomad: 'a Nomad cluster that seatrial starts',
  'running-kubernetes': 'a running Kubernetes cluster',
  'running-nomad': 'a running Nomad cluster',
};
export type Sort = keyof typeof SORTS;

const RUNNING = ['running-kubernetes', 'running-nomad'] as const;
const KUBERNETES = ['kind', 'k3s', 'running-kubernetes'] as const;
const ALL = [...distributions, ...RUNNING] as const;
const GROUPS = new Map<readonly Sort[], string>([
  [distributions, 'a cluster that seatrial starts'],
  [RUNNING, 'a running cluster'],
  [KUBERNETES, 'Kubernetes'],
]);

/** The sorts of target that each key means something to. */
export const KEY_FITS: Record<keyof Settings, readonly Sort[]> = {
  distribution: distributions,
  version: distributions,
  image: distributions,
  binaries: distributions,
  workers: distributions,
  args: distributions,
  files: distributions,
  upgradeFrom: distributions,
  manifests: ['kind', 'k3s'],
  kubeletVersion: ['kind', 'k3s'],
  kindConfig: ['kind'],
  agentConfig: ['nomad'],
  kubeconfig: ['running-kubernetes'],
  context: ['running-kubernetes'],
  nomadAddress: ['running-nomad'],
  namespace: ['running-nomad'],
  datacenters: ['running-nomad'],
  disposable: RUNNING,
  sharedDirectory: RUNNING,
  hooks: RUNNING,
  kubeletDirectory: KUBERNETES,
  storageClasses: KUBERNETES,
  cloudController: KUBERNETES,
  imagePullSecrets: KUBERNETES,
  csiPlugins: ['nomad', 'running-nomad'],
  podDefaults: KUBERNETES,
  nodeIdentities: KUBERNETES,
  timeouts: ALL,
  csi: ALL,
  registry: ALL,
};

export const ARG_FITS: Record<keyof ComponentArgs, readonly Sort[]> = {
  apiServer: ['kind', 'k3s'],
  controllerManager: ['kind', 'k3s'],
  kubelet: ['kind', 'k3s'],
  server: ['k3s', 'nomad'],
  agent: ['k3s', 'nomad'],
};

/** What does a key's job on other sorts of target. */
const COUNTERPARTS: Record<string, (keyof Settings)[]> = {
  storageClasses: ['csiPlugins'],
  csiPlugins: ['storageClasses'],
  kindConfig: ['agentConfig', 'files'],
  agentConfig: ['kindConfig', 'files'],
  upgradeFrom: ['hooks'],
};

export function sortOf({ kubeconfig, context, nomadAddress, distribution }: Settings): Sort | undefined {
  if (kubeconfig !== undefined || context !== undefined) return 'running-kubernetes';
  return nomadAddress === undefined ? distribution : 'running-nomad';
}

function misfit(fits: readonly Sort[], sort: Sort, fix = 'Remove it.'): string {
  const meant = GROUPS.get(fits) ?? fits.map((one) => SORTS[one]).join(' or ');
  return `This is for ${meant}, and the target is ${SORTS[sort]}. ${fix}`;
}

/** Refuses a key that would be ignored: the run would test something other than what was meant. */
export function requireKeysFit(settings: Settings, origin: Origin): void {
  const sort = sortOf(settings);
  if (sort === undefined) {
    throw origin.mistake(
      `Add distribution (${distributions.join(', ')}) to start a cluster, or kubeconfig, context or nomadAddress for a running one.`,
    );
  }
  for (const [key, fits] of Object.entries(KEY_FITS)) {
    if (!(key in settings) || fits.includes(sort)) continue;
    const other = COUNTERPARTS[key]?.find((one) => KEY_FITS[one].includes(sort));
    throw origin.at(key).mistake(misfit(fits, sort, other && `Remove it, or use ${other}.`));
  }
  const given: Record<string, string[] | undefined> = settings.args ?? {};
  for (const [key, fits] of Object.entries(ARG_FITS)) {
    if (given[key]?.length && !fits.includes(sort)) throw origin.at('args', key).mistake(misfit(fits, sort));
  }
  const { chart, values = [], manifests = [] } = settings.cloudController ?? {};
  if (chart !== undefined && manifests.length > 0) {
    throw origin.at('cloudController', 'manifests').mistake('Give a chart or manifests, not both.');
  }
  if (chart === undefined && values.length > 0) {
    throw origin.at('cloudController', 'values').mistake('Values are for a chart. Name the chart too.');
  }
}
