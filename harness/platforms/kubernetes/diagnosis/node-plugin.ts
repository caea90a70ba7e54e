import { posix } from 'node:path';
import type { V1Container, V1PodSpec } from '@kubernetes/client-node';
import { limitMs } from '../../../process/timeouts.ts';
import type { Finding } from '../../../sdk/finding.ts';
import type { Diagnosis } from '../../../sdk/scope.ts';
import { problemFinding, problemOf, type DriverPod } from './driver-pods.ts';
import { flagOf, isPlugin, isRegistrar } from './sidecar-roles.ts';
import { ageMs, driverPodsOf, named, type StorageState } from './storage-state.ts';

export function isRegistered({ csiNodes }: StorageState, driver: string, node: string): boolean {
  return named(csiNodes, node)?.spec.drivers?.some(({ name }) => name === driver) ?? false;
}

/** The socket that the container tells the kubelet to call. A plugin may register itself, as witness does. */
function announcedBy(container: V1Container): string | undefined {
  return flagOf(container, 'kubelet-registration-path') ?? flagOf(container, 'kubelet-endpoint');
}

const registers = (container: V1Container): boolean => isRegistrar(container) || announcedBy(container) !== undefined;

export function isNodePlugin({ containers, volumes = [] }: V1PodSpec): boolean {
  return containers.some(registers) || volumes.some(({ hostPath }) => hostPath?.path.includes('/plugins_registry'));
}

/** Where a path of the container is on its node. */
function onNode({ volumes = [] }: V1PodSpec, { volumeMounts = [] }: V1Container, path: string): string | undefined {
  const [mount] = volumeMounts
    .filter(({ mountPath }) => !posix.relative(mountPath, path).startsWith('..'))
    .toSorted((one, other) => other.mountPath.length - one.mountPath.length);
  const root = volumes.find(({ name }) => name === mount?.name)?.hostPath?.path;
  return mount && root && posix.resolve(root, mount.subPath ?? '', posix.relative(mount.mountPath, path));
}

/** What the pod's flags and mounts show to be wrong with its registration. A link on the node can make up for either. */
function misregistration({ title, spec }: DriverPod, kubeletDirectory?: string): Pick<Finding, 'facts' | 'fix'> {
  const container = spec.containers.find(registers);
  if (!container) return {};
  const announced = announcedBy(container);
  const address = flagOf(container, 'csi-address') ?? flagOf(container, 'endpoint');
  const socket = address && onNode(spec, container, address.replace(/^unix:\/*/, '/'));
  if (announced && socket && !`${announced}${socket}`.includes('$') && posix.resolve(announced) !== socket) {
    return {
      facts: { seen: `its container ${container.name} sends the kubelet to ${announced}, but the socket is ${socket}` },
      fix: `In ${title}, set the registration path of the container ${container.name} to ${socket}.`,
    };
  }
  const folder = flagOf(container, 'plugin-registration-path') ?? flagOf(container, 'registration-dir');
  const registry = onNode(spec, container, folder ?? '/registration');
  const watched = kubeletDirectory && posix.resolve(kubeletDirectory, 'plugins_registry');
  if (!registry || !watched || registry === watched) return {};
  return {
    facts: { seen: `its container ${container.name} registers in ${registry}, but the kubelet watches ${watched}` },
    fix: `In ${title}, mount ${watched} in place of ${registry}.`,
  };
}

/** How long its registrar has been trying. */
function triedMs(state: StorageState, { pod, spec }: DriverPod, waitedMs: number): number {
  const tries = spec.containers.filter((one) => registers(one) || isPlugin(one)).map(({ name }) => name);
  const statuses = (pod?.status?.containerStatuses ?? []).filter(({ name }) => tries.includes(name));
  const ages = statuses.map((status) => ageMs(state, status.state?.running?.startedAt, waitedMs));
  return ages.length > 0 ? Math.min(...ages) : 0;
}

/** Why the node plugin of a user's driver does not serve the node. Empty if it does, or if its pods were not found. */
export function whyNodePluginFails(
  state: StorageState,
  { driver, node, effect }: { driver: string; node: string; effect: string },
  waitedMs: number,
): Diagnosis[] {
  if (state.ourDrivers.includes(driver)) return [];
  const all = driverPodsOf(state, driver).filter(({ spec }) => isNodePlugin(spec));
  const there = all.find(({ pod }) => pod?.spec?.nodeName === node && !pod.metadata?.deletionTimestamp);
  const plugin = there ?? all.find(({ pod, problems }) => !pod && problems.length > 0);
  const isKnown = isRegistered(state, driver, node);
  if (isKnown && !there) return [];
  const own = plugin && problemOf(plugin, isPlugin);
  const problem = own ?? (plugin && !isKnown ? problemOf(plugin, registers) : undefined);
  const broken = plugin && problem && problemFinding(plugin, problem, { part: 'node plugin', driver, effect });
  if (waitedMs < limitMs('stalledStep')) return [];
  if (own || isKnown || all.length === 0) return broken ? [{ certain: true, finding: broken }] : [];

  const summary = `${effect}: the driver ${driver} is not registered on ${node}`;
  // A node that has just joined gets its pods, and their images, in its own time.
  const isLate = (ms: number): boolean => state.isExclusive && ms >= limitMs('volumeStep');
  if (!there) {
    const finding = {
      key: 'driver-not-on-node',
      summary: `${summary}, where its node plugin has no pod.`,
      facts: { driver, node, elsewhere: [...new Set(all.map(({ title }) => title))].join(', ') },
      fix: "Let the node plugin run on every node that takes workloads, or limit the class's allowedTopologies to its nodes.",
    };
    return [{ certain: isLate(waitedMs), finding }];
  }
  const runningMs = triedMs(state, there, waitedMs);
  const { facts, fix } = misregistration(there, state.kubeletDirectory);
  // node-driver-registrar exits when the kubelet cannot call the socket that it announced.
  if (broken && !(fix && problem.kind === 'crash')) return [{ certain: true, finding: broken }];
  if (!broken && runningMs < limitMs('driverRegistration')) return [];
  const finding = {
    key: 'driver-never-registered',
    summary: `${summary}, although its node plugin runs there.`,
    facts: { driver, node, workload: there.title, ...facts },
    fix,
  };
  return [{ certain: fix !== undefined || isLate(runningMs), finding }];
}
