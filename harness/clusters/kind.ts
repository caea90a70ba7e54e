import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Target } from '../config/target.ts';
import { clientEnvironment, docker } from '../engine/client.ts';
import { attempt, together } from '../engine/command.ts';
import { fixturePath } from '../engine/fixtures.ts';
import { messageOf } from '../engine/waiting.ts';
import type { Image } from '../images/image.ts';
import { audit } from './audit-stream.ts';
import { flavours, kindConfig, kindSettings, type KindNode } from './kind-config.ts';
import { awaitKubernetes, type Installation } from './kubernetes-start.ts';
import { sharedDirectory, type Site, type Started } from './site.ts';

/** Each node gets its own copy of each file, so that a change on one node stays there. */
async function mountedNodes(site: Site, target: Target): Promise<KindNode[]> {
  const shared = await docker(site.engine, ['volume', 'inspect', '--format', '{{.Mountpoint}}', site.volume]);
  const files = { [audit.policy]: await readFile(fixturePath('images', 'audit-policy.yaml'), 'utf8'), ...target.files };
  return together(
    site.nodes.map(async ({ name, role }) => {
      const mounts: Record<string, string> = { [sharedDirectory]: shared };
      for (const [index, [path, content]] of Object.entries(files).entries()) {
        mounts[path] = join(site.directory, `${name}-file-${index}`);
        await writeFile(mounts[path], content);
      }
      return { name, role, mounts };
    }),
  );
}

/** kind prints all of kubeadm's verbose log and a stack trace. These are the lines that say what went wrong. */
export function kindErrors(log: string): string {
  const lines = log.split('\n').filter((line) => /^(ERROR|error|Error|docker:|Command Output: [^IW])/.test(line));
  return lines.map((line) => line.slice(0, 500)).join('\n');
}

export async function startKind(site: Site, target: Target, image: Image, kind: string): Promise<Started> {
  const config = kindConfig(target, image, await mountedNodes(site, target));
  const plan = site.plan(flavours[image.origin].commands);
  const kubeconfig = join(site.directory, 'kind-kubeconfig');
  const giveUp = new AbortController();
  let installation: Installation = { state: 'running' };
  const creation = attempt(
    kind,
    ['create', 'cluster', '--retain', '--name', site.name, '--kubeconfig', kubeconfig, '--config=-'],
    {
      input: JSON.stringify(config),
      signal: giveUp.signal,
      env: {
        ...clientEnvironment(site.engine.address),
        KIND_EXPERIMENTAL_DOCKER_NETWORK: site.network,
        KIND_EXPERIMENTAL_PODMAN_NETWORK: site.network,
      },
    },
  ).then(
    ({ stderr, failure }) => {
      const why = `kind could not create the cluster:\n${kindErrors(stderr) || failure}`;
      installation = failure === '' ? { state: 'done' } : { state: 'failed', why };
    },
    (error: unknown) => {
      installation = { state: 'failed', why: messageOf(error) };
    },
  );

  try {
    const started = await awaitKubernetes(site, '/etc/kubernetes/admin.conf', () => installation);
    return { ...started, plan, settings: kindSettings(image.origin) };
  } finally {
    giveUp.abort();
    await creation;
  }
}
