import type { CommandResult, Machines } from '../sdk/connection.ts';
import type { Container } from '../containers/container.ts';
import { detachLoopsScript } from '../containers/removal.ts';
import { skip } from '../sdk/verdict.ts';
import { lastLines, together } from '../process/command.ts';
import { messageOf } from '../process/errors.ts';
import { notYet, notYetAfter, waitFor, type NotYet } from '../process/waiting.ts';
import type { Image } from '../containers/images/image.ts';
import { loadAddOnImages } from './add-on-images.ts';
import type { Cluster } from './cluster.ts';
import { imageLoader, type ImageLoader } from './image-loading.ts';
import { nodeSpec, sharedDirectory, type Infrastructure, type NodeSpec } from './infrastructure.ts';
import { requireInotifyForNewNode } from './inotify.ts';
import { nodeProbe } from './node-health.ts';
import { mayRunCommands } from './node-wait.ts';

/** What to run in a node for each job. */
export interface NodeCommands {
  /** Returns when the old agent is gone. */
  restartAgent: string[];
  /** Succeeds when the agent serves. */
  agentHealth: string[];
  agentLog: string[];
  /** Reads an image archive from its input. */
  loadImages: string[];
  /** What a node prints once commands may be run in it. */
  bootLine?: RegExp;
}

/** Starts a machine and has it join. Before it joins, it calls `loadImages` with the command that takes an archive there. */
export type AddMachine = (node: NodeSpec, loadImages: (command: string[]) => Promise<void>) => Promise<void>;

/** What each distribution does in its own way. */
export interface Procedures {
  /** Reads all that it takes to make a machine as `node` was made. Skips the check if none could join. */
  machineLike(node: NodeSpec): Promise<AddMachine>;
  rotateCertificates(): Promise<void>;
}

/** While this file is there, `supervise_agent` waits. */
export const HOLD_FILE = '/seatrial/hold';

/** The commands for an agent that `supervise_agent` in fixtures/images/node.sh keeps running. */
export const supervised = {
  restartAgent: ['sh', '-c', '. /seatrial/node.sh && end_agent'],
  agentLog: ['tail', '-n', '2000', '/var/log/agent.log'],
};

/** A routing rule with which a node sends no packet to any other. */
const SILENCE = ['pref', '1', 'blackhole'];

/** With no `-T`: a busybox that is built without time-outs crashes at it. */
export function httpProbe(url: string): string[] {
  return ['busybox', 'wget', '-q', '-Y', 'off', '-O', '/dev/null', url];
}

/**
 * A container's /dev is a copy, in which loop devices that the kernel adds later would not appear. A rootless engine
 * refuses, and there the raw block checks are skipped.
 */
export async function addLoopDevices(machines: Pick<Machines, 'exec'>, node: string): Promise<void> {
  const script = 'for n in $(seq 0 63); do [ -e /dev/loop$n ] || mknod -m 660 /dev/loop$n b 7 $n; done';
  await machines.exec(node, ['sh', '-c', script]);
}

export type NodeAccess = Machines & ImageLoader & Pick<Cluster, 'healthProbes'> & Pick<NodeCommands, 'bootLine'>;

export function machinesOf(infra: Infrastructure, commands: NodeCommands, procedures: Procedures): NodeAccess {
  const signal = infra.lifetime;
  const added = new Map<string, NodeSpec>();
  let additions = 0;
  const replacements = new Map<string, AddMachine>();
  const stopped = new Set<string>();
  const silenced = new Set<string>();
  const probe = nodeProbe(infra, stopped);

  function specOf(name: string): NodeSpec {
    const node = infra.nodes.find((each) => each.name === name) ?? added.get(name);
    if (node !== undefined) return node;
    throw new Error(`The cluster has no node "${name}". It has ${infra.nodes.map((each) => each.name).join(', ')}.`);
  }
  const containerOf = (name: string): Container => infra.containerOf(specOf(name));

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

  const loader = imageLoader(infra, infra.nodes, commands.loadImages);
  const programs = new Map(infra.nodes.map(({ name }) => [name, new Set<Image>()]));

  async function awaitBoot(node: string): Promise<void> {
    // A node that is booting may not yet run commands.
    const look = async (): Promise<unknown> => {
      if (!(await mayRunCommands(containerOf(node), commands.bootLine))) return notYet('its init is still starting');
      return agentServes(node).catch(notYetAfter);
    };
    await waitFor(`${node} to boot`, look, { limit: 'clusterStart', signal });
    await addLoopDevices({ exec }, node);
  }

  /** With the target's images, and with those of seatrial's programs that all of `like` have. */
  function bringUp(add: AddMachine, node: NodeSpec, like: NodeSpec[]): Promise<void> {
    const [first = [], ...others] = like.map(({ name }) => programs.get(name) ?? new Set<Image>());
    const images = [...first].filter((image) => others.every((held) => held.has(image)));
    return add(node, async (command) => {
      const into = imageLoader(infra, [node], command);
      await loadAddOnImages(infra, into);
      await into.loadImages(images.filter((image) => !infra.addOnImages.includes(image)));
    });
  }

  async function detachLoopDevices(node: string): Promise<void> {
    await resumeNode(node);
    await containerOf(node).output(['sh', '-c', await detachLoopsScript(), 'sh', sharedDirectory]);
  }

  async function resumeNode(node: string): Promise<void> {
    if (stopped.has(node)) await containerOf(node).unpause();
    stopped.delete(node);
    if (silenced.delete(node)) await containerOf(node).output(['ip', 'rule', 'del', ...SILENCE]);
  }

  return {
    healthProbes: [probe],
    bootLine: commands.bootLine,
    exec,
    agentLog,
    resumeNode,
    async restartAgent(node) {
      await containerOf(node).output(commands.restartAgent);
      await waitFor(`the agent on ${node} to serve again`, () => agentServes(node), { limit: 'agentRestart', signal });
    },
    async rebootNode(node) {
      if (specOf(node).role === 'control-plane') {
        skip(`${node} cannot be rebooted: its API's published port, and what it holds in memory, would be lost.`);
      }
      await detachLoopDevices(node);
      await probe.excusing(node, () => containerOf(node).restart());
      await awaitBoot(node);
    },
    async stopNode(node) {
      // The kernel of a frozen server would go on accepting connections, which its clients take for a sign of life.
      if (specOf(node).role === 'control-plane' && !silenced.has(node)) {
        await containerOf(node).output(['ip', 'rule', 'add', ...SILENCE]);
        silenced.add(node);
      }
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
    async addNode() {
      const running = [...infra.nodes.map(({ name }) => name), ...added.keys()].filter((name) => !stopped.has(name));
      await requireInotifyForNewNode({ exec }, running);
      const node = nodeSpec(infra.name, 'worker', infra.target.workers + ++additions);
      const like = infra.nodes.find(({ role }) => role === 'worker') ?? infra.controlPlane;
      const add = await procedures.machineLike(like);
      added.set(node.name, node);
      await bringUp(add, node, infra.nodes);
      await awaitBoot(node.name);
      return node.name;
    },
    async removeAddedNodes() {
      const nodes = [...added.values()];
      added.clear();
      await together(nodes.map((node) => infra.containerOf(node).remove()));
      return nodes.map(({ name }) => name);
    },
    async prepareRejoin(name) {
      const node = specOf(name);
      if (node.role === 'control-plane') skip(`${name} is a control-plane node, and seatrial wipes only workers.`);
      replacements.set(name, await procedures.machineLike(node));
    },
    async rejoinNode(name) {
      const [node, add] = [specOf(name), replacements.get(name)];
      if (!add) throw new Error(`The wiping of ${name} has not been prepared.`);
      await detachLoopDevices(name);
      await probe.excusing(name, async () => {
        await containerOf(name).remove();
        await bringUp(add, node, [node]);
      });
      await awaitBoot(name);
    },
    rotateCertificates: () => procedures.rotateCertificates(),
    loadArchive: (path) => loader.loadArchive(path),
    async loadImages(images, nodes = [...programs.keys()]) {
      await loader.loadImages(images, nodes);
      for (const node of nodes) for (const image of images) programs.get(node)?.add(image);
    },
  };
}
