import type { V1PodSpec } from '@kubernetes/client-node';
import type { Finding } from '../../../sdk/finding.ts';
import type { Refusal } from '../access/refusals.ts';
import { hasRole, isPlugin, isUnknownSidecar, roleOf, type SidecarRole } from './sidecar-roles.ts';

/** A pod that may be a part of a storage driver, or a workload that has no pod because its pods are refused. */
export interface DriverPod {
  /** `Pod storage/csi-controller-0`. */
  title: string;
  /** Its service account, as a user. */
  user: string;
  spec: V1PodSpec;
  /** Why it does not run, where that will not end by itself. Without `containers`, none of them runs. */
  problem?: { kind: 'keeps exiting' | 'is refused'; seen: string; containers?: string[] } | undefined;
  /** What its sidecars need, and an access review denies. */
  denials: { role: SidecarRole; refusal: Refusal }[];
}

/** What the parts of one driver have in common: the plugin's image, or the folder of its socket. */
function traitsOf({ containers, volumes = [] }: V1PodSpec): string[] {
  return [
    ...containers.filter(isPlugin).flatMap(({ image }) => image ?? []),
    ...volumes.flatMap(({ hostPath }) => /\/plugins\/[^/]+/.exec(hostPath?.path ?? '')?.[0] ?? []),
  ];
}

/** A whole name: `disk.example.com` is not in `fast-disk.example.com`. */
function names({ spec }: DriverPod, driver: string): boolean {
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
export function podsOfDriver(pods: readonly DriverPod[], driver: string, allDrivers: string[]): DriverPod[] {
  const naming = pods.filter((pod) => names(pod, driver));
  const traits = new Set(naming.flatMap(({ spec }) => traitsOf(spec)));
  const related = pods.filter((pod) => traitsOf(pod.spec).some((trait) => traits.has(trait)));
  return [...naming, ...related.filter((pod) => ![driver, ...allDrivers].some((one) => names(pod, one)))];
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

/** Whether the role's own container is down, or the plugin that it calls. Another sidecar's problem does not stop it. */
function isDown({ spec, problem }: DriverPod, role: SidecarRole): boolean {
  if (!problem) return false;
  return spec.containers
    .filter(({ name }) => problem.containers?.includes(name) ?? true)
    .some((one) => roleOf(one) === role || isPlugin(one));
}

/**
 * What the driver's pods that have this role are not allowed, unless one of them is denied nothing: the others may serve
 * another cluster with other credentials, as those of a hosted control plane do.
 */
export function deniedToRole(own: DriverPod[], role: SidecarRole): Refusal[] {
  const ofEach = own
    .filter(({ spec }) => hasRole(spec, role))
    .map(({ denials }) => denials.flatMap((denial) => (denial.role === role ? denial.refusal : [])));
  return ofEach.every(({ length }) => length > 0) ? ofEach.flat() : [];
}

/** The finding, if none of the driver's pods that have this role can run. */
export function brokenRole(own: DriverPod[], role: SidecarRole, driver: string, effect: string): Finding | undefined {
  const pods = own.filter(({ spec }) => hasRole(spec, role));
  const [{ title, problem } = {}] = pods;
  if (!problem || !pods.every((pod) => isDown(pod, role))) return undefined;
  return {
    key: `${role} ${problem.kind}`,
    summary: `${effect}: the ${role} of ${driver} ${problem.kind === 'is refused' ? 'has no pod, since its pods are refused' : problem.kind}.`,
    facts: { [role]: title ?? '', seen: problem.seen },
    fix:
      problem.kind === 'is refused'
        ? `Let the policy that is named above admit the pods of ${title}.`
        : `Read the log of ${title}: kubectl logs --previous --all-containers.`,
  };
}
