import { z } from 'zod';

const nodeSchema = z.object({
  /** The name that the cluster knows the node by. */
  name: z.string(),
  role: z.enum(['control-plane', 'worker']),
});
export type ClusterNode = z.infer<typeof nodeSchema>;

const capabilitiesSchema = z.object({
  /** Commands can be run on the nodes. */
  exec: z.boolean(),
  /** The API server's audit log can be read. */
  auditLog: z.boolean(),
  /** Privileged, cluster-wide and disruptive changes are allowed. */
  disposable: z.boolean(),
  /** `sharedDirectory` has the same content on every node. */
  sharedDirectory: z.boolean(),
  /** Nobody but this run uses the cluster, so nobody else slows it down, sets policies, or adds and drains nodes. */
  exclusive: z.boolean(),
  /** The cluster is removed when the run ends, so what a check leaves in it needs no removal. */
  temporary: z.boolean(),
  /** A second Nomad client, with a Docker daemon of its own, can be started on a node. */
  secondClient: z.boolean(),
});

/** What a cluster allows. Code asks this, and never which distribution it is or who started it. */
export type Capabilities = z.infer<typeof capabilitiesSchema>;

const common = {
  /** As the cluster reported it, without a leading "v". */
  version: z.string(),
  nodes: z.array(nodeSchema),
  /** Marks all that this run makes in the cluster, and on Kubernetes names its namespace. */
  run: z.string(),
  /** Where our drivers keep their state. */
  sharedDirectory: z.string(),
  capabilities: capabilitiesSchema,
  /** The hooks that it would take to act on the machines, and that the target lacks. */
  missingHooks: z.array(z.string()).optional(),
  /** The nodes run in a user namespace, where nobody may set up a loop device or change how a mount records access times. */
  rootless: z.boolean().optional(),
};

const connectionSchema = z.discriminatedUnion('platform', [
  z.object({
    platform: z.literal('kubernetes'),
    ...common,
    /** The path of a private kubeconfig. */
    kubeconfig: z.string(),
    /** A local file that grows with the API server's audit log, one JSON event a line. */
    auditLog: z.string().optional(),
    /** The release of the kubelets that run our workloads, where it may differ from the API server's. */
    kubeletVersion: z.string().optional(),
    /** The URL of each API server, by its node, where the addresses that they announce cannot be reached from here. */
    apiServers: z.record(z.string(), z.string()).optional(),
    /** The keys of the NoExecute taints that the owner has put on these nodes. */
    taints: z.array(z.string()).optional(),
  }),
  z.object({
    platform: z.literal('nomad'),
    ...common,
    address: z.string(),
    /** A management token, on a cluster that seatrial started. */
    token: z.string(),
    namespace: z.string().optional(),
    region: z.string().optional(),
    /** The id of each of `nodes`, by its name, where other clients may have the same name. */
    clientIds: z.record(z.string(), z.string()).optional(),
    /** Options of Node's TLS client. Certificates and the key are PEM text. */
    tls: z
      .object({
        ca: z.array(z.string()).optional(),
        cert: z.string().optional(),
        key: z.string().optional(),
        servername: z.string().optional(),
        rejectUnauthorized: z.boolean().optional(),
      })
      .optional(),
  }),
]);

/** How to reach a running cluster. Plain data, so that it can be handed to a worker process. */
export type Connection = z.infer<typeof connectionSchema>;
export type KubernetesConnection = Extract<Connection, { platform: 'kubernetes' }>;
export type NomadConnection = Extract<Connection, { platform: 'nomad' }>;
export type Platform = Connection['platform'];

export interface CommandResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/**
 * What can be done to a cluster's machines, beside its API. Each call returns when its effect is in place. On an external
 * cluster, one for which there is no hook skips the check that made it.
 */
export interface Machines {
  /** Runs a command as root on a node. Throws only when the command could not be run at all. */
  exec(node: string, command: string[], input?: string): Promise<CommandResult>;
  /** Restarts the kubelet, or the Nomad client, and leaves its workloads running. */
  restartAgent(node: string): Promise<void>;
  /** Ends every process and mount of the node, and starts it again. Skips the check if the cluster would not survive it. */
  rebootNode(node: string): Promise<void>;
  /** Starts one more worker, has it join, and returns its name. */
  addNode(): Promise<string>;
  /** Ends the machines of `addNode`, also one that is still joining. Returns their names. */
  removeAddedNodes(): Promise<string[]>;
  /** Changes nothing. Skips the check if the node could not come back from `rejoinNode`. */
  prepareRejoin(node: string): Promise<void>;
  /** Replaces the node by an empty machine, which joins under the same name. */
  rejoinNode(node: string): Promise<void>;
  /** Renews the control plane's certificates and the key that signs service-account tokens. The authorities stay. */
  rotateCertificates(): Promise<void>;
  /** Freezes every process of the node: to the cluster, it is dead. */
  stopNode(node: string): Promise<void>;
  resumeNode(node: string): Promise<void>;
  /** The recent log of the kubelet, or of the Nomad agent. */
  agentLog(node: string): Promise<string>;
}
