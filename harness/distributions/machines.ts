import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { CommandResult, Machines } from '../sdk/connection.ts';
import { docker, tryDocker, type EngineAddress } from '../containers/client.ts';
import { lastLines, together } from '../process/command.ts';
import { notYet, waitFor } from '../process/waiting.ts';
import { cachedArchive, saveImages } from '../containers/images/store.ts';
import type { Cluster } from './cluster.ts';
import { nodeProbe } from './node-health.ts';

/** What to run in a node for each job. */
export interface NodeCommands {
  /** Returns when the old agent is gone. */
  restartAgent: string[];
  /** Succeeds when the agent serves. */
  agentHealth: string[];
  agentLog: string[];
  /** Reads an image archive from its input. */
  loadImages: string[];
}

/** The commands for an agent that `supervise_agent` in fixtures/images/node.sh keeps running. */
export const supervised = {
  restartAgent: ['sh', '-c', '. /seatrial/node.sh && end_agent'],
  agentLog: ['tail', '-n', '2000', '/var/log/agent.log'],
};

/** With no `-T`: a busybox that is built without time-outs crashes at it. */
export function httpProbe(url: string): string[] {
  return ['busybox', 'wget', '-q', '-Y', 'off', '-O', '/dev/null', url];
}

/** Plain data, from which any process can reach a cluster's machines. */
export interface MachinePlan {
  address: EngineAddress;
  workDirectory: string;
  /** By node name. */
  containers: Record<string, string>;
  commands: NodeCommands;
}

export type NodeAccess = Machines & Pick<Cluster, 'loadImages' | 'healthProbes'>;

export function machinesOf(plan: MachinePlan, signal?: AbortSignal): NodeAccess {
  const { address, containers, commands } = plan;
  const engine = { address, signal };
  const stopped = new Set<string>();

  function containerOf(node: string): string {
    const container = containers[node];
    if (container !== undefined) return container;
    throw new Error(`The cluster has no node "${node}". It has ${Object.keys(containers).join(', ')}.`);
  }

  async function exec(node: string, command: string[], input?: string): Promise<CommandResult> {
    const args = ['exec', ...(input === undefined ? [] : ['--interactive']), containerOf(node), ...command];
    const { exitCode, stdout, stderr, failure } = await tryDocker(engine, args, { input, limit: 'nodeCommand' });
    // The client reports its own failures with exit codes that the command could have too.
    const notRun = /^(Error response from daemon|Cannot connect to|error during connect|OCI runtime exec failed)/;
    if (exitCode === undefined || (exitCode !== 0 && notRun.test(stderr || stdout))) {
      throw new Error(`Could not run ${command[0]} on ${node}: ${failure}`);
    }
    return { exitCode, stdout, stderr };
  }

  const agentLog = (node: string): Promise<string> => docker(engine, ['exec', containerOf(node), ...commands.agentLog]);

  return {
    healthProbes: [nodeProbe(plan, stopped)],
    exec,
    agentLog,
    async restartAgent(node) {
      await docker(engine, ['exec', containerOf(node), ...commands.restartAgent]);
      await waitFor(
        `the agent on ${node} to serve again`,
        async () =>
          (await exec(node, commands.agentHealth)).exitCode === 0 || notYet(lastLines(await agentLog(node), 5)),
        { limit: 'agentRestart', signal },
      );
    },
    async stopNode(node) {
      stopped.add(node);
      await waitFor(
        `${node} to freeze`,
        async () => {
          const { failure } = await tryDocker(engine, ['pause', containerOf(node)]);
          if (failure === '') return true;
          // On cgroup v1, runc gives up on a node that keeps starting processes.
          if (failure.includes('unable to freeze')) return notYet(failure);
          throw new Error(failure);
        },
        { limit: 'agentRestart', signal },
      );
    },
    async resumeNode(node) {
      await docker(engine, ['unpause', containerOf(node)]);
      stopped.delete(node);
    },
    async loadImages(images, nodes = Object.keys(containers)) {
      const targets = nodes.map(containerOf);
      if (images.length === 0 || targets.length === 0) return;
      const archives = images.flatMap((image) => cachedArchive(image) ?? []);
      const toSave = images.filter((image) => cachedArchive(image) === undefined);
      const saved = join(plan.workDirectory, `images-${randomUUID()}.tar`);
      const load = async (container: string): Promise<void> => {
        // One at a time: imports that share a layer lock each other.
        for (const inputFile of archives) {
          await docker(engine, ['exec', '--interactive', container, ...commands.loadImages], { inputFile });
        }
      };
      try {
        if (toSave.length > 0) {
          await saveImages(engine, toSave, saved);
          archives.push(saved);
        }
        await together(targets.map(load));
      } finally {
        await rm(saved, { force: true });
      }
    },
  };
}
