import type { V1Container, V1PodSpec } from '@kubernetes/client-node';

const SIDECAR_ROLES = ['provisioner', 'attacher', 'resizer', 'snapshotter', 'snapshot-controller'] as const;
export type SidecarRole = (typeof SIDECAR_ROLES)[number];

/** Flags that only this program has. They give it away where a vendor has renamed it. */
const OWN_FLAGS: Record<SidecarRole, string[]> = {
  provisioner: ['volume-name-prefix', 'strict-topology', 'immediate-topology', 'enable-capacity'],
  attacher: ['reconcile-sync'],
  resizer: ['handle-volume-inuse-error'],
  snapshotter: ['snapshot-name-prefix', 'snapshot-name-uuid-length'],
  'snapshot-controller': ['enable-distributed-snapshotting', 'retry-crd-interval-max'],
};

/** Containers that stand beside a driver, and take no step of a volume's life. */
const AUXILIARY = /liveness|health-monitor|rbac-proxy|operator|webhook|addon-resizer|metrics/;

/** The words of its command line, also where a shell runs it, with the variables that have a plain value filled in. */
function wordsOf({ command = [], args = [], env = [] }: V1Container): string[] {
  const valueOf = (whole: string, name: string): string => env.find((one) => one.name === name)?.value ?? whole;
  return [...command, ...args].flatMap((word) => word.replaceAll(/\$\((\w+)\)/g, valueOf).split(/\s+/));
}

/** The value of a flag, `true` for one that has none, and undefined for one that is not given. */
export function flagOf(container: V1Container, flag: string): string | undefined {
  const words = wordsOf(container);
  const index = words.findLastIndex((word) => word.replace(/^--?/, '-').split('=')[0] === `-${flag}`);
  if (index < 0) return undefined;
  const [word = '', next = '-'] = words.slice(index);
  if (word.includes('=')) return word.slice(word.indexOf('=') + 1);
  return next.startsWith('-') ? 'true' : next;
}

/** What its program, its image and the container are called, the most telling first. */
function namesOf({ name, image = '', command = [] }: V1Container): string[] {
  return [command[0] ?? '', image, name].map((path) => path.split('/').at(-1) ?? '');
}

export function roleOf(container: V1Container): SidecarRole | undefined {
  const names = namesOf(container);
  // An operator's image may hold the sidecar too.
  const [named] = names.flatMap((name) => SIDECAR_ROLES.filter((role) => name.includes(role) && !AUXILIARY.test(name)));
  return named ?? SIDECAR_ROLES.find((role) => OWN_FLAGS[role].some((flag) => flagOf(container, flag) !== undefined));
}

export function hasRole({ containers }: V1PodSpec, role: SidecarRole): boolean {
  return containers.some((container) => roleOf(container) === role);
}

/** Whether it is the program of kubernetes-csi, whose needs are known. local-path-provisioner, for one, is not. */
export function isStockSidecar(container: V1Container): boolean {
  const role = roleOf(container);
  if (role === undefined || role === 'snapshot-controller') return role !== undefined;
  const [program = '', image = ''] = namesOf(container);
  return flagOf(container, 'csi-address') !== undefined || `${program} ${image}`.includes(`csi-${role}`);
}

export function isRegistrar(container: V1Container): boolean {
  return namesOf(container).some((name) => name.includes('registrar'));
}

/** Whether it may be the driver's own program, which the sidecars call. */
export function isPlugin(container: V1Container): boolean {
  return !roleOf(container) && !isRegistrar(container) && !namesOf(container).some((name) => AUXILIARY.test(name));
}

/** It calls a driver as the sidecars do, and nothing says which one it is. */
export function isUnknownSidecar(container: V1Container): boolean {
  const isRegistering = flagOf(container, 'kubelet-registration-path') !== undefined;
  return isPlugin(container) && !isRegistering && flagOf(container, 'csi-address') !== undefined;
}
