import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { CommandResult, Machines } from '../sdk/connection.ts';
import type { Container } from '../containers/container.ts';
import { detachLoopsScript } from '../containers/removal.ts';
import { skip } from '../sdk/verdict.ts';
import { lastLines, together } from '../process/command.ts';
import { messageOf } from '../process/errors.ts';
import { notYet, notYetAfter, waitFor, type NotYet } from '../process/waiting.ts';
import { cachedArchive, saveImages } from '../containers/images/store.ts';
import type { Cluster } from './cluster.ts';
import { sharedDirectory, type Infrastructure } from './infrastructure.ts';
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

/**
 * A container's /dev is a copy, in which loop devices that the kernel adds later would not appear. A rootless engine may
 * refuse. Only the raw block checks mind, and they then say what they lack.
 */
export async function addLoopDevices(machines: Pick<Machines, 'exec'>, node: string): Promise<void> {
  const script = 'for n in $(seq 0 63); do [ -e /dev/loop$n ] || mknod -m 660 /dev/loop$n b 7 $n; done';
  await machines.exec(node, ['sh', '-c', script]);
}

export interface NodeAccess extends Machines, Pick<Cluster, 'loadImages' | 'healthProbes'> {
  /** Puts the images of an archive on every node. */
  loadArchive(path: string): Promise<void>;
}

export function machinesOf(infra: Infrastructure, commands: NodeCommands): NodeAccess {
  const { engine, signal } = infra;
  const names = infra.nodes.map(({ name }) => name);
  const stopped = new Set<string>();
  const probe = nodeProbe(infra, stopped);

  function containerOf(name: string): Container {
    const node = infra.nodes.find((each) => each.name === name);
    if (node !== undefined) return infra.containerOf(node);
    throw new Error(`The cluster has no node "${name}". It has ${names.join(', ')}.`);
  }

  async function exec(node: string, command: string[], input?: string): Promise<CommandResult> {
    const { exitCode, stdout, stderr, failure } = await containerOf(node).exec(command, {
      input,
      limit: 'nodeCommand',
    });
    // The engine reports this failure as output, with an exit code that the command could have too.
    if (exitCode === undefined || (exitCode !== 0 && (stderr || stdout).startsWith('OCI runtime exec failed'))) {
      throw new Error(`Could not run ${command[0]} on ${node}: ${failure}`);
    }
    return { exitCode, stdout, stderr };
  }

  const agentLog = async (node: string): Promise<string> => containerOf(node).output(commands.agentLog);

  const agentServes = async (node: string): Promise<true | NotYet> =>
    (await exec(node, commands.agentHealth)).exitCode === 0 || notYet(lastLines(await agentLog(node), 5));

  // One at a time on each node: imports that share a layer lock each other.
  const queues = new Map(names.map((name) => [name, pLimit(1)]));
  async function load(archives: string[], nodes: string[]): Promise<void> {
    const intoNode = async (node: string): Promise<void> => {
      const container = containerOf(node);
      for (const inputFile of archives)
        await queues.get(node)?.(() => container.output(commands.loadImages, { inputFile }));
    };
    await together(nodes.map(intoNode));
  }

  async function resumeNode(node: string): Promise<void> {
    if (stopped.has(node)) await containerOf(node).unpause();
    stopped.delete(node);
  }

  return {
    healthProbes: [probe],
    exec,
    agentLog,
    resumeNode,
    async restartAgent(node) {
      await containerOf(node).output(commands.restartAgent);
      await waitFor(`the agent on ${node} to serve again`, () => agentServes(node), { limit: 'agentRestart', signal });
    },
    async rebootNode(node) {
      if (node === infra.controlPlane.name) {
        skip(`${node} cannot be rebooted: its API's published port, and what it holds in memory, would be lost.`);
      }
      await resumeNode(node);
      await containerOf(node).output(['sh', '-c', await detachLoopsScript(), 'sh', sharedDirectory]);
      await probe.excusing(node, () => containerOf(node).restart());
      // A node that is booting may not yet run commands.
      await waitFor(`${node} to boot`, () => agentServes(node).catch(notYetAfter), { limit: 'clusterStart', signal });
      await addLoopDevices({ exec }, node);
    },
    async stopNode(node) {
      stopped.add(node);
      const retry = (error: unknown): NotYet => {
        // On cgroup v1, runc gives up on a node that keeps starting processes.
        if (messageOf(error).includes('unable to freeze')) return notYetAfter(error);
        throw error;
      };
      await waitFor(
        `${node} to freeze`,
        () =>
          containerOf(node)
            .pause()
            .then(() => true, retry),
        { limit: 'agentRestart', signal },
      );
    },
    loadArchive: (path) => load([path], names),
    async loadImages(images, nodes = names) {
      if (images.length === 0 || nodes.length === 0) return;
      const archives = images.flatMap((image) => cachedArchive(image) ?? []);
      const toSave = images.filter((image) => cachedArchive(image) === undefined);
      const saved = join(infra.directory, `images-${randomUUID()}.tar`);
      try {
        if (toSave.length > 0) {
          await saveImages({ address: engine.address, signal }, toSave, saved);
          archives.push(saved);
        }
        await load(archives, nodes);
      } finally {
        await rm(saved, { force: true });
      }
    },
  };
}
