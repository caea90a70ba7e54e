import { AsyncLocalStorage } from 'node:async_hooks';

/** Every time limit of a run: its default in seconds, and what it limits. The manual's table is generated from this. */
export const TIMEOUTS = {
  check: [1800, 'One check, from its start to its result.'],
  wait: [240, 'Any wait of a check that has no limit of its own below.'],
  volume: [
    600,
    'A wait on your own storage: for a volume to be provisioned, attached and mounted, released or deleted.',
  ],
  blocked: [20, 'How long a wait goes on after a check that it depends on has failed.'],
  blockedByWorkload: [
    60,
    'How much longer than `blocked` a wait goes on when the failure is a workload that cannot start. The check may not need that workload.',
  ],
  cleanUp: [120, 'Each stage of removing what a run made on a cluster that seatrial did not start.'],
  runLease: [
    60,
    'How long a run counts as alive after it last renewed its lease. Then the next run removes its objects.',
  ],

  driverRegistration: [30, "A kubelet's registration of one of seatrial's drivers, once the driver runs."],
  attacher: [40, "An attacher's first change to a new VolumeAttachment."],
  volumeStep: [90, "One step in the life of a volume of seatrial's own drivers, such as attaching or deleting it."],
  stalledStep: [30, 'How long a step may wait before a missing permission or a broken pod of its driver is blamed.'],
  driverLog: [5, "One read of the log of a driver's container, for a diagnosis or as evidence."],
  otherVolumes: [20, "A late step is not blamed while another check's volume or pod has advanced within this time."],

  settling: [
    15,
    "How long a workload's crash, taint or missing Secret must last after all else has come up, before it counts as a cause. A container that has run this long is up.",
  ],
  dependency: [90, 'How long a failing workload is excused because another one, which it may need, is still starting.'],

  refusal: [2.5, 'How long the API server must keep refusing a request before that counts as a cause.'],
  nodeAuthorizer: [
    30,
    'How long the Node authorizer must keep refusing a request. It learns of new pods with a delay.',
  ],
  lastingRefusal: [
    20,
    'How long a component must keep asking for what it is refused, before that is a finding by itself.',
  ],
  apiServerCache: [60, 'How long the API server may take to notice a new pod, token, role or admission rule.'],
  nodeReady: [20, 'How long a node may be not Ready when it is checked.'],
  nodeSetUp: [
    120,
    'How long after it has joined a node may wait for its cloud controller, or a kubelet for a certificate.',
  ],
  heartbeat: [60, 'The next request of a kubelet, by which its identity is seen.'],
  approver: [30, 'How long a request for a node certificate may stay Pending before a missing binding is blamed.'],
  refusedKubelet: [10, "How long a kubelet's registration must be refused before a cluster's start is given up."],
  kubelet: [
    30,
    "A kubelet's answer to a request from its own node, and how long the API server may fail to connect to one.",
  ],

  failover: [
    90,
    'The election of a new leader, and then the next heartbeat of a worker, after a control-plane node is lost.',
  ],
  apiServerAddress: [5, "The first answer from an API server's own address, which this machine may have no route to."],
  loadBalancer: [600, 'Each step in the life of a real load balancer: its address, a change of port, its deletion.'],
  loadBalancerNotice: [60, 'The first reaction to a LoadBalancer Service, where no cloud controller was found.'],

  nomadReport: [15, "A Nomad client's report of a new driver, plugin or volume to the servers."],
  nomadFingerprint: [45, "Nomad's next health check of a CSI plugin, which it makes every 30 s."],
  nomadMount: [8, "How long a job may wait for its volume before the record of seatrial's plugin is read for a cause."],
  nomadResubmit: [5, 'The pause before a job is submitted again, after Nomad gave it up while its plugin was at work.'],
  nomadRelease: [150, "Nomad's release of a claim after its allocation has ended."],
  nomadStuckClaim: [
    15,
    'How long a claim may outlive its allocation where the evidence shows that Nomad will not release it.',
  ],

  request: [
    70,
    'One request to the Kubernetes API, or one start of a credential plugin. The API server allows itself 60 s.',
  ],
  nomadRequest: [150, 'One request to the Nomad API.'],
  connect: [30, 'Each of the first requests to an external cluster, with the start of its credential plugin.'],
  health: [20, 'How long the API, the engine or a node may give no answer. After twice this time the run ends.'],

  clusterStart: [300, "Each stage of a cluster's start or upgrade, and a node's boot or joining."],
  serviceProxy: [10, "How long seatrial waits for a new cluster's kube-proxy before it deploys without it."],
  agentRestart: [90, 'A restart of a kubelet or of a Nomad agent, or the stop of a node.'],
  nodeCommand: [300, 'One command on a node.'],
  hook: [900, 'One run of a hook.'],
  auditHook: [60, 'The first event from the hook `auditLog`.'],
  engineRequest: [30, 'One quick request to the container engine, such as removing a container.'],
  engineStart: [120, 'The start or the end of the private engine, or the start of a container.'],
  engineCommand: [900, 'One long command to the container engine, such as loading an image.'],
  pullRetry: [
    6,
    'How long a pull is tried again after a temporary failure of DNS or routing, before the machine counts as offline.',
  ],
  build: [3600, "One build of seatrial's programs or images, or the wait for another run's build."],
} as const satisfies Record<string, readonly [seconds: number, limits: string]>;

export type TimeoutName = keyof typeof TIMEOUTS;

/** Limits in milliseconds in place of the defaults. `scale` multiplies those and the defaults alike. */
export type Timeouts = Partial<Record<TimeoutName | 'scale', number>>;

/** A timer that is set for longer fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const ofTarget = new AsyncLocalStorage<Timeouts>();
let ofProcess: Timeouts = {};

/** For all that this process does outside `withTimeouts`. */
export function setTimeouts(timeouts: Timeouts): void {
  ofProcess = timeouts;
}

/** Targets run side by side in one process, each with its own limits. */
export function withTimeouts<T>(timeouts: Timeouts, work: () => T): T {
  return ofTarget.run(timeouts, work);
}

export function currentTimeouts(): Timeouts {
  return ofTarget.getStore() ?? ofProcess;
}

export function limitMs(name: TimeoutName): number {
  const { [name]: ms = TIMEOUTS[name][0] * 1000, scale = 1 } = currentTimeouts();
  return Math.min(Math.round(ms * scale), LONGEST_TIMER_MS);
}

export function allLimitsMs(): Record<TimeoutName, number> {
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- These are the keys of TIMEOUTS.
  const names = Object.keys(TIMEOUTS) as TimeoutName[];
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- Each of them has an entry.
  return Object.fromEntries(names.map((name) => [name, limitMs(name)])) as Record<TimeoutName, number>;
}

/** `70 s (timeouts.request)`, so that a message names the key that changes it. */
export function limitText(name: TimeoutName): string {
  return `${limitMs(name) / 1000} s (timeouts.${name})`;
}
