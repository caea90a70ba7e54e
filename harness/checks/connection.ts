import { z } from 'zod';

const nodeSchema = z.object({
  /** The name that the cluster knows the node by. */
  name: z.string(),
  role: z.enum(['control-plane', 'worker']),
});
export type ClusterNode = z.infer<typeof nodeSchema>;

const common = {
  /** As the cluster reported it, without a leading "v". */
  version: z.string(),
  nodes: z.array(nodeSchema),
  /** A directory that has the same path and the same content on every node. */
  sharedDirectory: z.string(),
};

export const connectionSchema = z.discriminatedUnion('platform', [
  z.object({
    platform: z.literal('kubernetes'),
    ...common,
    /** The path of a private kubeconfig. */
    kubeconfig: z.string(),
    /** A local file that grows with the API server's audit log, one JSON event a line. */
    auditLog: z.string().optional(),
  }),
  z.object({
    platform: z.literal('nomad'),
    ...common,
    address: z.string(),
    /** A management token. */
    token: z.string(),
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

/** What can be done to a cluster's machines, beside its API. Each call returns when its effect is in place. */
export interface Machines {
  /** Runs a command as root on a node. Throws only when the command could not be run at all. */
  exec(node: string, command: string[], input?: string): Promise<CommandResult>;
  /** Restarts the kubelet, or the Nomad client, and leaves its workloads running. */
  restartAgent(node: string): Promise<void>;
  /** Freezes every process of the node: to the cluster, it is dead. */
  stopNode(node: string): Promise<void>;
  resumeNode(node: string): Promise<void>;
  /** The recent log of the kubelet, or of the Nomad agent. */
  agentLog(node: string): Promise<string>;
}
