import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { Target } from '../config/target.ts';
import { together } from '../engine/command.ts';
import { fixturePath } from '../engine/fixtures.ts';
import type { Image } from '../images/image.ts';
import { nodeScripts } from '../images/source-files.ts';
import { audit, auditArgs, auditSetting } from './audit-stream.ts';
import { awaitKubernetes } from './kubernetes-start.ts';
import { supervised } from './machines.ts';
import { startNode } from './node-container.ts';
import type { Site, SiteNode, Started } from './site.ts';

const commands = {
  ...supervised,
  agentHealth: ['wget', '-q', '-O', '/dev/null', 'http://127.0.0.1:10248/healthz'],
  // k3s's ctr has its socket and namespace preset.
  loadImages: ['ctr', 'images', 'import', '-'],
};

const settings = [
  auditSetting,
  'The kubelet has --node-status-update-frequency=1s.',
  'k3s runs under a shell that restarts it, and not as the first process.',
];

export function k3sCommand({ args }: Target, node: SiteNode, server: string): string[] {
  const passOn = (flag: string, each: string[]): string[] => each.map((arg) => `--${flag}=${arg.replace(/^--/, '')}`);
  const kubelet = passOn('kubelet-arg', ['--node-status-update-frequency=1s', ...args.kubelet]);
  if (node.role === 'worker') return ['agent', `--server=https://${server}:6443`, ...kubelet, ...args.agent];
  return [
    'server',
    `--tls-san=${server}`,
    ...passOn('kube-apiserver-arg', [...auditArgs, ...args.apiServer]),
    ...passOn('kube-controller-manager-arg', args.controllerManager),
    ...kubelet,
    ...args.server,
  ];
}

export async function startK3s(site: Site, target: Target, image: Image): Promise<Started> {
  const scripts = Object.entries(await nodeScripts('k3s')).map(([path, { text }]) => [`/${path}`, text]);
  const policy = await readFile(fixturePath('images', 'audit-policy.yaml'), 'utf8');
  const definition = {
    image,
    entrypoint: ['/bin/sh', '/seatrial/init.sh'],
    environment: { K3S_TOKEN: randomUUID() },
    files: { ...Object.fromEntries(scripts), [audit.policy]: policy, ...target.files },
    apiPort: 6443,
  };
  await together(
    site.nodes.map((node) =>
      startNode(site, node, { ...definition, command: k3sCommand(target, node, site.controlPlane.container) }),
    ),
  );
  const started = await awaitKubernetes(site, '/etc/rancher/k3s/k3s.yaml');
  return { ...started, plan: site.plan(commands), settings };
}
