import type { V1Container, V1Pod, V1PodSpec } from '@kubernetes/client-node';
import type { Finding } from '../../../sdk/finding.ts';
import { rejectHostLimit } from '../../host-limits.ts';
import type { Refusal } from '../access/refusals.ts';
import type { Need } from './sidecar-needs.ts';
import { hasRole, isPlugin, isUnknownSidecar, type SidecarRole } from './sidecar-roles.ts';
import type { StartProblem } from './workload-start.ts';

/** With the last lines that a container wrote before it exited. */
export type Problem = StartProblem & { log?: string };

/** A pod that may be a part of a storage driver, or such a workload that has no pod. */
export interface DriverPod {
  /** Its workload, as in `DaemonSet storage/csi-node`, or else the pod itself. */
  title: string;
  pod?: V1Pod | undefined;
  /** Its service account, as a user. */
  user: string;
  spec: V1PodSpec;
  /** Why it does not run, or why some of its containers do not. */
  problems: Problem[];
  /** What its sidecars need, and an access review denies. */
  denials: (Pick<Need, 'role' | 'work'> & { refusal: Refusal })[];
}

function socketFoldersOf({ volumes = [] }: V1PodSpec): string[] {
  // Every driver stages its volumes under plugins/kubernetes.io.
  return volumes.flatMap(({ hostPath }) => /\/plugins\/(?!kubernetes\.io)[^/]+/.exec(hostPath?.path ?? '')?.[0] ?? []);
}

/** What the parts of one driver have in common: the plugin's image, or the folder of its socket. */
function traitsOf(spec: V1PodSpec): string[] {
  return [...spec.containers.filter(isPlugin).flatMap(({ image }) => image ?? []), ...socketFoldersOf(spec)];
}

/** A whole name: `disk.example.com` is not in `fast-disk.example.com`. */
function names({ spec }: Pick<DriverPod, 'spec'>, driver: string): boolean {
  const words = JSON.stringify(spec).split(/[^\w./-]/);
  if (words.some((word) => `/${word}/`.includes(`/${driver}/`))) return true;
  // A provisioner that is no CSI driver has its name built in, as rancher.io/local-path does.
  const [, short] = driver.split('/');
  return short !== undefined && spec.containers.some(({ image }) => image?.includes(`/${short}-provisioner`));
}

/**
 * The pods of one driver: those that name it, and those that name no driver and share an image or a socket with one of
 * these. Nothing else tells. A pod that cannot be placed belongs to no driver, and is never blamed.
 */
export function podsOfDriver<T extends Pick<DriverPod, 'spec'>>(
  pods: readonly T[],
  driver: string,
  allDrivers: string[],
): T[] {
  const naming = pods.filter((pod) => names(pod, driver));
  const traits = new Set(naming.flatMap(({ spec }) => traitsOf(spec)));
  const related = pods.filter((pod) => traitsOf(pod.spec).some((trait) => traits.has(trait)));
  return [...naming, ...related.filter((pod) => ![driver, ...allDrivers].some((one) => names(pod, one)))];
}

/** The pods whose plugin a sidecar calls, if it has none beside it: they share its socket on the node. */
export function calleesOf({ spec }: DriverPod, own: DriverPod[]): DriverPod[] {
  if (spec.containers.some(isPlugin)) return [];
  return own.filter(
    ({ spec: other, pod }) =>
      other.containers.some(isPlugin) &&
      (!pod || other.nodeName === spec.nodeName) &&
      socketFoldersOf(other).some((folder) => socketFoldersOf(spec).includes(folder)),
  );
}

/** Whether no pod of the cluster can be this sidecar of the driver: each one that there is belongs to another driver. */
export function lacksSidecar(
  pods: readonly DriverPod[],
  driver: string,
  allDrivers: string[],
  role: SidecarRole,
): boolean {
  const own = podsOfDriver(pods, driver, allDrivers);
  const others = allDrivers.filter((one) => one !== driver).flatMap((one) => podsOfDriver(pods, one, allDrivers));
  return pods
    .filter(({ spec }) => hasRole(spec, role) || spec.containers.some(isUnknownSidecar))
    .every((pod) => others.includes(pod) && !own.includes(pod));
}

/** Whether the driver provably runs no attacher. Its provisioner is a pod here, so its controller is not hosted elsewhere. */
export function hasNoAttacher(pods: readonly DriverPod[], driver: string, allDrivers: string[]): boolean {
  return (
    podsOfDriver(pods, driver, allDrivers).some(({ spec }) => hasRole(spec, 'provisioner')) &&
    lacksSidecar(pods, driver, allDrivers, 'attacher')
  );
}

/** What keeps such a container of the pod from running. Another container's problem does not, but an init container's does. */
export function problemOf({ spec, problems }: DriverPod, isWanted: (one: V1Container) => boolean): Problem | undefined {
  if (!spec.containers.some(isWanted)) return undefined;
  const wanted = problems.filter(({ container }) =>
    spec.containers.every((one) => one.name !== container || isWanted(one)),
  );
  return wanted.find(({ certain }) => certain) ?? wanted[0];
}

const KEYS: Partial<Record<Problem['kind'], string>> = { crash: 'keeps exiting', refused: 'is refused' };

/** Undefined while the problem may still pass. It throws where the machine or its network is at fault. */
export function problemFinding(
  { title, pod }: DriverPod,
  { kind, key, says, seen, certain, fix, log, container }: Problem,
  { part, driver, effect }: { part: string; driver: string | undefined; effect: string },
): Finding | undefined {
  if (!certain) return undefined;
  const who = `the ${part}${driver === undefined ? '' : ` of ${driver}`}`;
  const name = pod && `${pod.metadata?.namespace}/${pod.metadata?.name}`;
  if (kind === 'registry') throw new Error(`${effect}: ${who}, the pod ${name}, ${says}. ${fix} (${seen})`);
  if (kind === 'crash') rejectHostLimit(`${seen} ${log ?? ''}`.trim());
  return {
    key: `${part} ${KEYS[kind] ?? `cannot start: ${key}`}`,
    summary: `${effect}: ${who}, ${title}, ${says}.`,
    facts: { workload: title, ...(name && { pod: name }), seen, ...(log && { log }) },
    fix:
      fix ??
      (kind === 'crash'
        ? `Read its whole log: kubectl logs -n ${name?.replace('/', ' ')} -c ${container} --previous.`
        : undefined),
  };
}
