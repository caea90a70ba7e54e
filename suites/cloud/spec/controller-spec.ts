import { z } from 'zod';
import { cloudLoops, isSubject, type CloudLoop, type CloudSource } from '../../../harness/sdk/index.ts';
import { accountActor, LOOPS, type Actor, type Behaviour } from '../diagnosis/needs.ts';
import type { Credentials } from '../fixtures/setup.ts';
import { UNRESOLVED, type Flags } from './flags.ts';
import { UnusableSource, type ShippedObject } from './manifests.ts';
import { providerOf, type Provider } from './providers.ts';
import { bindingsIn, type ShippedBinding } from './roles.ts';
import { findController, type Workload } from './workload.ts';

/** All that a chart or manifests say about what their controller will ask of the API server, and what it is granted. */
export interface ControllerSpec extends Behaviour {
  workload: Workload;
  credentials: Credentials;
  /** The modes that give a verdict. */
  modes: Credentials[];
  /** Why each thing that does not run does not. */
  off: Partial<Record<CloudLoop | 'election', string>>;
  listener: 'none' | 'private' | 'offered';
  bindings: ShippedBinding[];
  /** The accounts that it creates in kube-system. */
  accounts: string[];
  /** Those of its flags that go to our controller as they are. */
  flags: string[];
  /** Why it cannot be judged at all. */
  unjudgeable: string | undefined;
  /** What had to be assumed. */
  assumptions: string[];
}

/** They need no file and no gate, and every release of the library has them. */
const PLAIN_FLAGS = [
  'cluster-name',
  'concurrent-service-syncs',
  'kube-api-qps',
  'kube-api-burst',
  'leader-elect-lease-duration',
  'leader-elect-renew-deadline',
  'leader-elect-retry-period',
];

function whyLoopIsOff(loop: CloudLoop, flags: Flags, provider: Provider): string | undefined {
  const controllers = flags.list('controllers');
  const choice = controllers.find((entry) => LOOPS[loop].names.includes(entry.replace(/^-/, '')));
  if (choice?.startsWith('-') ?? (controllers.length > 0 && !controllers.includes('*'))) {
    return `--controllers=${controllers.join()} turns the ${loop} loop off.`;
  }
  if (provider.loops && !provider.loops.includes(loop)) {
    return `The provider has no ${loop} loop. If yours is set up to have one, list it in cloudController.loops.`;
  }
  if (loop !== 'route') return undefined;
  if (flags.isOn('configure-cloud-routes') === false) return '--configure-cloud-routes=false turns the route loop off.';
  const allocates = flags.isOn('allocate-node-cidrs');
  if (allocates === false) return '--allocate-node-cidrs=false leaves the route loop no ranges to route.';
  if (allocates || flags.written('cluster-cidr')) return undefined;
  return 'With neither --allocate-node-cidrs nor --cluster-cidr, the route loop has no ranges to route.';
}

function whyNoElection(flags: Flags): string | undefined {
  if (flags.isOn('leader-elect') === false) return '--leader-elect=false turns the election off.';
  const lock = flags.text('leader-elect-resource-lock') ?? 'leases';
  return lock.endsWith('leases')
    ? undefined
    : `--leader-elect-resource-lock=${lock} is a lock that seatrial's stand-in cannot take.`;
}

const target = z.object({ port: z.coerce.string().optional(), targetPort: z.coerce.string().optional() });
const scraperSchema = z.object({
  kind: z.enum(['Service', 'PodMonitor']),
  spec: z.object({ ports: z.array(target).default([]), podMetricsEndpoints: z.array(target).default([]) }),
});

/** The library listens by default. Only an installation that says so means its metrics to be read there. */
function listenerOf({ flags, ports, annotations }: Workload, manifests: ShippedObject[]): ControllerSpec['listener'] {
  const port = flags.written('secure-port') ?? '10258';
  if (port === '0') return 'none';
  const address = flags.written('bind-address');
  if (address !== undefined) return /^(127\.|::1$)/.test(address) ? 'private' : 'offered';
  const names = [port, ...ports.flatMap(({ name, containerPort }) => (containerPort === port && name) || [])];
  const scraped = manifests
    .flatMap((manifest) => Object.values(scraperSchema.safeParse(manifest).data?.spec ?? {}).flat())
    .map((one) => one.targetPort ?? one.port);
  return [...scraped, annotations['prometheus.io/port']].some((one) => names.includes(one ?? ''))
    ? 'offered'
    : 'private';
}

/** A kubeconfig is a file that we do not have. Whom the bindings are for tells who is in it. */
function rootOf({ account, flags }: Workload, bindings: ShippedBinding[]): Actor | undefined {
  const pod = accountActor(account.name, account.namespace);
  const subjects = bindings.flatMap((binding) => binding.subjects);
  if (!flags.written('kubeconfig') || subjects.some((subject) => isSubject(subject, pod))) return pod;
  const [user, another] = new Set(subjects.filter(({ kind }) => kind === 'User').map(({ name }) => name));
  if (user === undefined || another !== undefined) return undefined;
  return { user, groups: ['system:authenticated'], name: user, namespace: account.namespace };
}

export function controllerSpecIn(manifests: ShippedObject[], source: CloudSource): ControllerSpec {
  return controllerSpecOf(findController(manifests), manifests, source);
}

export function controllerSpecOf(
  workload: Workload,
  manifests: ShippedObject[],
  source: Provider & Pick<CloudSource, 'modes'>,
): ControllerSpec {
  const { flags, account } = workload;
  const provider = providerOf(workload.provider, source);
  const credentials = flags.isOn('use-service-account-credentials') ? 'controller' : 'shared';
  const modes = source.modes ?? [credentials];
  if (modes.includes('controller') && provider.needs?.length && provider.clientName === undefined) {
    throw new UnusableSource(
      'With per-controller credentials, cloudController.needs requires a clientName, the account that makes those requests.',
    );
  }
  const off: ControllerSpec['off'] = { election: whyNoElection(flags) };
  for (const loop of cloudLoops) off[loop] = whyLoopIsOff(loop, flags, provider);
  const listener = listenerOf(workload, manifests);
  const bindings = bindingsIn(manifests);
  const accountsIn = (namespace: string): string[] =>
    manifests
      .filter(({ kind, metadata }) => kind === 'ServiceAccount' && metadata.namespace === namespace)
      .map(({ metadata }) => metadata.name);
  const root = rootOf(workload, bindings);
  const kubeconfig = flags.written('kubeconfig');
  const openPaths = flags.list('authorization-always-allow-paths');

  return {
    workload,
    credentials,
    modes,
    off,
    listener,
    bindings,
    accounts: accountsIn('kube-system'),
    root: root ?? accountActor(account.name, account.namespace),
    loops: cloudLoops.filter((loop) => off[loop] === undefined),
    lease: off.election
      ? undefined
      : {
          name: flags.text('leader-elect-resource-name') ?? 'cloud-controller-manager',
          namespace: flags.text('leader-elect-resource-namespace') ?? 'kube-system',
        },
    readsAuthorities:
      listener !== 'none' &&
      !(flags.isOn('authentication-skip-lookup') ?? provider.skipsLookup) &&
      !flags.isOn('authentication-tolerate-lookup-failure') &&
      !flags.written('requestheader-client-ca-file'),
    checksCallers: listener === 'offered' && !openPaths.some((path) => /^(\/metrics\*?|\/?\*)$/.test(path)),
    clientName: provider.clientName,
    needs: (provider.needs ?? []).filter(({ loop }) => loop === undefined || off[loop] === undefined),
    flags: [
      ...PLAIN_FLAGS.flatMap((name) => (flags.written(name) ? `--${name}=${flags.written(name)}` : [])),
      ...openPaths.map((path) => `--authorization-always-allow-paths=${path}`),
    ].filter((flag) => !UNRESOLVED.test(flag)),
    unjudgeable: root
      ? undefined
      : `The controller acts as whoever is in ${kubeconfig}, and its bindings name neither its account nor one user.`,
    assumptions: [
      ...(kubeconfig && root ? [`${kubeconfig} is taken to hold the credentials of ${root.user}.`] : []),
      ...(account.name === 'default' || accountsIn(account.namespace).includes(account.name)
        ? []
        : [`The account ${account.namespace}/${account.name} is not shipped, and is taken to exist.`]),
    ],
  };
}
