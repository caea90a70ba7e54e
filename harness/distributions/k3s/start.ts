import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { docker } from '../../containers/client.ts';
import { together } from '../../process/command.ts';
import { fixturePath } from '../../process/fixture-path.ts';
import type { Image } from '../../containers/images/image.ts';
import { ownK3s } from './image.ts';
import type { NodeImages } from '../distribution.ts';
import { nodeScripts } from '../../containers/images/source-files.ts';
import { audit } from '../audit-stream.ts';
import { k3sCommand, k3sSettings, mirrorConfig, registriesFile } from './config.ts';
import { awaitKubernetes, awaitUpgrade } from '../kubernetes-start.ts';
import { httpProbe, machinesOf, supervised } from '../machines.ts';
import { startNode, type NodeDefinition } from '../node-container.ts';
import { swapPrograms } from '../program-swap.ts';
import type { Infrastructure, NodeSpec, StartedCluster } from '../infrastructure.ts';

const commands = {
  ...supervised,
  agentHealth: httpProbe('http://127.0.0.1:10248/healthz'),
  // k3s's ctr has its socket and namespace preset.
  loadImages: ['ctr', 'images', 'import', '-'],
};

const agentDirectory = '/var/lib/rancher/k3s/agent';

async function offlineFiles(infra: Infrastructure, pause: Image): Promise<NodeDefinition['files']> {
  const archive = join(infra.directory, 'pause.tar');
  await docker(infra.engine, ['save', '--output', archive, pause.reference]);
  return {
    [`${agentDirectory}/images/seatrial-pause.tar`]: await readFile(archive),
    [`${agentDirectory}/etc/containerd/config.toml.tmpl`]: await readFile(fixturePath('images', 'k3s-containerd.tmpl')),
  };
}

export async function startK3s(infra: Infrastructure, images: NodeImages): Promise<StartedCluster> {
  const { target } = infra;
  const { start: image, kubelets, pause, upgrade: next } = images;
  const skewed = (node: NodeSpec): Image | undefined => (node.role === 'worker' ? kubelets : undefined);
  const mirror = pause === undefined && !(registriesFile in target.files) ? target.registry : undefined;
  const scripts = Object.entries(await nodeScripts('k3s')).map(([path, { text }]) => [`/${path}`, text]);
  const definition = {
    entrypoint: ['/bin/sh', '/seatrial/init.sh'],
    environment: { K3S_TOKEN: randomUUID() },
    files: {
      ...Object.fromEntries(scripts),
      [audit.policy]: await readFile(fixturePath('images', 'audit-policy.yaml')),
      // An older API server does not make the log's folder.
      [audit.log]: '',
      ...(pause && (await offlineFiles(infra, pause))),
      ...(mirror !== undefined && { [registriesFile]: mirrorConfig(mirror) }),
      ...target.files,
    },
    apiPort: 6443,
  };
  const nodes = await together(
    infra.nodes.map((node) => {
      const command = k3sCommand(target, node, infra.controlPlane.container, pause?.reference);
      return startNode(infra, node, { ...definition, image: skewed(node) ?? image, command });
    }),
  );
  const machines = machinesOf(infra, commands);
  const started = await awaitKubernetes(infra, machines, '/etc/rancher/k3s/k3s.yaml');

  async function upgradeTo(newer: Image): Promise<string> {
    for (const node of nodes.filter((each) => skewed(each) === undefined)) {
      // In rancher/k3s, the programs that a packaged k3s would unpack lie beside it.
      await swapPrograms(infra, node, newer, target.binaries === undefined ? '/bin/.' : ownK3s);
      await machines.restartAgent(node.name);
    }
    const said = await infra.containerOf(infra.controlPlane).output(['k3s', '--version']);
    const version = /\bversion v(\S+)/.exec(said)?.[1];
    return awaitUpgrade(infra, started.connection, (node) => (skewed(node) === undefined ? version : undefined));
  }

  const settings = k3sSettings({ assembled: image.origin === 'assembled', offline: pause !== undefined, mirror });
  return { ...started, machines, settings, upgrade: next && (() => upgradeTo(next)) };
}
