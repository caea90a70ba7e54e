import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { writeProgramArchive } from '../../containers/images/program-archive.ts';
import { together } from '../../process/command.ts';
import { fixturePath } from '../../process/fixture-path.ts';
import type { Image } from '../../containers/images/image.ts';
import { ownK3s } from './image.ts';
import type { NodeImages } from '../distribution.ts';
import { nodeScripts } from '../../containers/images/source-files.ts';
import { AUDIT_POLICY, auditLogOf } from '../audit-stream.ts';
import { k3sCommand, k3sSettings } from './config.ts';
import { mirrorConfig, nodeProxies, registriesFile } from './registries.ts';
import { awaitKubernetes, awaitUpgrade } from '../kubernetes-start.ts';
import { HOLD_FILE, httpProbe, machinesOf, supervised, type AddMachine } from '../machines.ts';
import { rotateK3sCertificates } from './rotation.ts';
import { crashLoop } from '../node-trouble.ts';
import { notYetIf, waitFor } from '../../process/waiting.ts';
import { startLoadBalancer, startNode, type NodeDefinition, type StartedNode } from '../node-container.ts';
import { swapPrograms } from '../program-swap.ts';
import type { Infrastructure, NodeSpec, StartedCluster } from '../infrastructure.ts';

const commands = {
  ...supervised,
  agentHealth: httpProbe('http://127.0.0.1:10248/healthz'),
  // k3s's ctr has its socket and namespace preset.
  loadImages: ['ctr', 'images', 'import', '-'],
};

const agentDirectory = '/var/lib/rancher/k3s/agent';

/** k3s imports these before its kubelet starts. Its containerd does not run until then. */
const leaveForImport = ['sh', '-c', 'mkdir -p "$0" && cat >"$0/seatrial-$$.tar"', `${agentDirectory}/images`];

/** etcd takes one new member at a time. A server's kubelet starts once it is one. */
async function awaitServer(infra: Infrastructure, node: NodeSpec): Promise<void> {
  async function look(): Promise<unknown> {
    const crash = await crashLoop(infra, [node]);
    if (crash !== undefined) throw new Error(crash);
    return notYetIf((await infra.containerOf(node).exec(commands.agentHealth)).failure || undefined);
  }
  await waitFor(`the server ${node.name}`, look, { limit: 'clusterStart', signal: infra.signal, intervalMs: 1000 });
}

async function pauseFile(infra: Infrastructure, pause: Image): Promise<NodeDefinition['files']> {
  const archive = join(infra.directory, 'pause.tar');
  await writeProgramArchive(infra.engine, [pause], archive);
  return { [`${agentDirectory}/images/seatrial-pause.tar`]: await readFile(archive) };
}

async function containerdTemplate(): Promise<NodeDefinition['files']> {
  return {
    [`${agentDirectory}/etc/containerd/config.toml.tmpl`]: await readFile(fixturePath('images', 'k3s-containerd.tmpl')),
  };
}

export async function startK3s(infra: Infrastructure, images: NodeImages): Promise<StartedCluster> {
  const { target } = infra;
  const { start: image, kubelets, pause, upgrade: next } = images;
  const skewed = (node: NodeSpec): Image | undefined => (node.role === 'worker' ? kubelets : undefined);
  const { mirrors, cgroupVersion } = infra.engine.info;
  const offline = pause?.origin === 'assembled';
  const mirror = offline || registriesFile in target.files ? undefined : mirrorConfig(target.registry, mirrors);
  const proxies = offline ? {} : await nodeProxies(infra);
  const scripts = Object.entries(await nodeScripts('k3s')).map(([path, { text }]) => [`/${path}`, text]);
  const definition = {
    entrypoint: ['/bin/sh', '/seatrial/init.sh'],
    environment: { K3S_TOKEN: randomUUID(), ...proxies },
    files: {
      ...Object.fromEntries(scripts),
      [AUDIT_POLICY]: await readFile(fixturePath('images', 'audit-policy.yaml')),
      ...(pause && (await pauseFile(infra, pause))),
      ...(offline && (await containerdTemplate())),
      ...(mirror !== undefined && { [registriesFile]: mirror }),
      ...target.files,
    },
    apiPort: 6443,
  };
  let current = image;
  function start(node: NodeSpec, more: NodeDefinition['files'] = {}): Promise<StartedNode> {
    // An older API server does not make the log's folder, and appends only to a file that is there.
    const files = { ...definition.files, ...(node === infra.controlPlane && { [auditLogOf(target)]: '' }), ...more };
    const command = k3sCommand(target, node, infra, pause);
    return startNode(infra, node, { ...definition, files, image: skewed(node) ?? current, command });
  }
  const nodes: StartedNode[] = [];
  if (images.loadBalancer) {
    await startLoadBalancer(infra, images.loadBalancer, 6443, (host) => `https://${host}/readyz`);
    for (const node of infra.nodes.filter(({ role }) => role === 'control-plane')) {
      nodes.push(await start(node));
      await awaitServer(infra, node);
    }
  }
  nodes.push(...(await together(infra.nodes.slice(nodes.length).map((node) => start(node)))));
  const add: AddMachine = async (node, loadImages) => {
    await start(node, { [HOLD_FILE]: '' });
    await loadImages(leaveForImport);
    await infra.containerOf(node).output(['rm', HOLD_FILE]);
  };
  const machines = machinesOf(infra, commands, {
    machineLike: async () => add,
    rotateCertificates: (): Promise<void> => rotateK3sCertificates(infra, machines),
  });
  const started = await awaitKubernetes(infra, machines, '/etc/rancher/k3s/k3s.yaml');

  async function upgradeTo(newer: Image): Promise<string> {
    for (const node of nodes.filter((each) => skewed(each) === undefined)) {
      // In rancher/k3s, the programs that a packaged k3s would unpack lie beside it.
      await swapPrograms(infra, node, newer, target.binaries === undefined ? '/bin/.' : ownK3s);
      await machines.restartAgent(node.name);
    }
    current = newer;
    const said = await infra.containerOf(infra.controlPlane).output(['k3s', '--version']);
    const version = /\bversion v(\S+)/.exec(said)?.[1];
    return awaitUpgrade(infra, started.connection, (node) => (skewed(node) === undefined ? version : undefined));
  }

  const settings = k3sSettings({
    assembled: image.origin === 'assembled',
    offline,
    mirrored: mirror !== undefined,
    proxied: 'NO_PROXY' in proxies,
    cgroupV1: cgroupVersion !== '2',
  });
  return { ...started, machines, settings, upgrade: next && (() => upgradeTo(next)) };
}
