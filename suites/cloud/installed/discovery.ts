import coerce from 'semver/functions/coerce.js';
import satisfies from 'semver/functions/satisfies.js';
import { titleOfWorkload } from '../../../harness/sdk/index.ts';
import type { CloudLoop, Identity, ObjectOf } from '../../../harness/sdk/index.ts';
import { accountActor, LOOPS, type Actor } from '../diagnosis/needs.ts';
import { controllerSpecOf, type ControllerSpec } from '../spec/controller-spec.ts';
import { UnusableSource } from '../spec/manifests.ts';
import { placementOf, volumeOf } from '../spec/placement.ts';
import { hasPreset, providerOf, type Provider } from '../spec/providers.ts';
import type { Workload } from '../spec/workload.ts';
import { leaseText, nameOfLease, UNKNOWN_ACTOR, type InstalledController, type LeaseName } from './controller.ts';

/** What was read from a cluster. */
export interface ClusterSnapshot {
  version: string;
  candidates: Workload[];
  /** Those of the candidates' namespaces. */
  pods: ObjectOf<'Pod'>[];
  leases: ObjectOf<'Lease'>[];
  providerIds: string[];
  /** The users that ClusterRoleBindings name. */
  boundUsers: string[];
  /** Who last wrote each lease, by `namespace/name`, where there is an audit log. */
  leaseWriters: Map<string, Identity>;
}

export interface Discovery {
  controllers: InstalledController[];
  /** Why a workload that looks like one is not taken for this cluster's. */
  remarks: string[];
}

const TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';
const NODE_LOOPS: CloudLoop[] = ['node', 'node-lifecycle'];
const K3S = 'k3s-cloud-controller-manager';
const LEASE_NAME = /(^|-)cloud-controller-manager$/;

function userActor({ user, groups }: Identity): Actor {
  return { user, groups, name: user, namespace: 'kube-system' };
}

/** k3s and RKE2 give their controller a certificate for a user of this name. */
function builtInUser(provider: string | undefined, { boundUsers }: ClusterSnapshot): Actor | undefined {
  const user = `${provider}-cloud-controller-manager`;
  if ((provider !== 'k3s' && provider !== 'rke2') || !boundUsers.includes(user)) return undefined;
  return userActor({ user, groups: ['system:authenticated'] });
}

function podsOf({ kind, name, account }: Workload, { pods }: ClusterSnapshot): ObjectOf<'Pod'>[] {
  const isOwner = (owner: { kind: string; name: string }): boolean =>
    kind === 'Deployment'
      ? owner.kind === 'ReplicaSet' && owner.name.replace(/-[^-]+$/, '') === name
      : owner.kind === kind && owner.name === name;
  return pods.filter(
    ({ metadata }) =>
      metadata?.namespace === account.namespace &&
      (kind === 'Pod' ? metadata.name === name : metadata.ownerReferences?.some(isOwner)),
  );
}

/** A holder is `hostname_uuid`, and on the host's network the hostname is the node's. */
function isHeldBy(pods: ObjectOf<'Pod'>[], lease: ObjectOf<'Lease'>): boolean {
  const host = lease.spec?.holderIdentity?.split(/[_.]/)[0];
  return pods.some(
    ({ metadata, spec }) => host && host === (spec?.hostNetwork ? spec.nodeName : metadata?.name)?.split('.')[0],
  );
}

/** A provider may build another name in, and then its flags do not tell. */
function leaseOf({ lease, workload }: ControllerSpec, held: LeaseName[]): LeaseName | undefined {
  if (!lease || workload.flags.written('leader-elect-resource-name')) return lease;
  const likely = held.filter(
    ({ name, namespace }) => namespace === lease.namespace && /cloud|ccm|cpi/.test(name) && !name.includes('migration'),
  );
  return likely.find((one) => leaseText(one) === leaseText(lease)) ?? (likely.length === 1 ? likely[0] : lease);
}

function usesItsAccount(workload: Workload): boolean {
  const volume = volumeOf(workload, TOKEN);
  if (workload.flags.written('kubeconfig') || workload.flags.written('master')) return false;
  if (!volume) return placementOf(workload).automountServiceAccountToken !== false;
  return /^kube-api-access|-token-/.test(volume.name);
}

/** An unknown provider may lack a loop that its flags leave on, and then needs nothing for it. */
function certainLoops({ workload, loops }: ControllerSpec, declared: Provider, snapshot: ClusterSnapshot): CloudLoop[] {
  if (providerOf(workload.provider, declared).loops) return loops;
  const named = workload.flags.list('controllers');
  const hasNodes = snapshot.providerIds.some((id) => id.startsWith(`${workload.provider}://`));
  return loops.filter(
    (loop) => LOOPS[loop].names.some((name) => named.includes(name)) || (hasNodes && NODE_LOOPS.includes(loop)),
  );
}

function ofWorkload(workload: Workload, declared: Provider, snapshot: ClusterSnapshot): InstalledController | string {
  const { kind, name, account, flags, provider } = workload;
  const identity = { kind, name, namespace: account.namespace };
  const title = titleOfWorkload(identity);
  const pods = podsOf(workload, snapshot);
  const held = snapshot.leases.filter((lease) => isHeldBy(pods, lease)).map(nameOfLease);
  let spec: ControllerSpec;
  try {
    spec = controllerSpecOf(workload, [], declared);
  } catch (error) {
    if (!(error instanceof UnusableSource)) throw error;
    return { title, workload: identity, lease: undefined, unknown: `${title} cannot be judged. ${error.message}` };
  }
  const lease = leaseOf(spec, held);
  const isStatic = workload.annotations['kubernetes.io/config.mirror'] !== undefined;
  const isAccount = !isStatic && usesItsAccount(workload);
  if (!isAccount && !isStatic && !(lease && held.map(leaseText).includes(leaseText(lease)))) {
    return `${title} has credentials of its own and holds no lease here, so it may serve another cluster. It is not judged.`;
  }
  const writer = lease && snapshot.leaseWriters.get(leaseText(lease));
  const root = isAccount
    ? accountActor(account.name, account.namespace)
    : ((writer && userActor(writer)) ?? builtInUser(provider, snapshot));
  // The library reads the client authorities with the pod's account, unless a flag of their own names a kubeconfig.
  const asksAs = flags.written('authentication-kubeconfig');
  const asksAsRoot = isAccount ? !asksAs : Boolean(asksAs) && asksAs === flags.written('kubeconfig');
  return {
    title,
    workload: identity,
    lease,
    conduct: {
      root: root ?? UNKNOWN_ACTOR,
      credentials: spec.credentials,
      loops: spec.loops,
      certainLoops: certainLoops(spec, declared, snapshot),
      isKnown: hasPreset(provider),
      lease,
      readsAuthorities: spec.readsAuthorities && asksAsRoot,
      checksCallers: spec.checksCallers && asksAsRoot,
      clientName: spec.clientName,
      needs: spec.needs,
    },
    unknown: root ? undefined : `${title} acts as the user in a file, whom only an audit log of its lease would name.`,
  };
}

/** It runs in the server's process, and on one server without etcd it holds no lease. */
function ofK3s(snapshot: ClusterSnapshot, unclaimed: LeaseName[]): InstalledController[] {
  const root = builtInUser('k3s', snapshot);
  const loops: CloudLoop[] = [
    ...(snapshot.providerIds.some((id) => id.startsWith('k3s://')) ? NODE_LOOPS : []),
    // servicelb is a loop of this controller in every release since then.
    ...(satisfies(coerce(snapshot.version) ?? '', '>=1.26') ? (['service'] as const) : []),
  ];
  if (!root || loops.length === 0) return [];
  const lease =
    unclaimed.find(({ name }) => name === K3S) ?? unclaimed.find(({ name }) => name === 'cloud-controller-manager');
  const behaviour = {
    root,
    loops,
    lease,
    readsAuthorities: true,
    checksCallers: false,
    clientName: undefined,
    needs: [],
  };
  return [
    {
      title: "k3s's built-in controller",
      lease,
      conduct: { ...behaviour, credentials: 'shared', certainLoops: loops, isKnown: true },
    },
  ];
}

function ofLease(lease: LeaseName): InstalledController {
  const title = `The holder of the lease ${leaseText(lease)}`;
  return { title, lease, unknown: `${title} runs outside the cluster, so its accounts and flags cannot be read.` };
}

/** The cloud controllers that serve this cluster. */
export function discover(snapshot: ClusterSnapshot, declared: Provider): Discovery {
  const found = snapshot.candidates.map((workload) => ofWorkload(workload, declared, snapshot));
  const controllers = found.filter((one) => typeof one !== 'string');
  const unclaimed = (): LeaseName[] =>
    snapshot.leases
      .filter(({ spec }) => spec?.holderIdentity && spec.renewTime)
      .map(nameOfLease)
      .filter(({ namespace, name }) => namespace === 'kube-system' && LEASE_NAME.test(name))
      .filter((one) => !controllers.some(({ lease }) => lease && leaseText(lease) === leaseText(one)));
  controllers.push(...ofK3s(snapshot, unclaimed()));
  controllers.push(...unclaimed().map(ofLease));
  return { controllers, remarks: found.filter((one) => typeof one === 'string') };
}
