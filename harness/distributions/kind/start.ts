import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import semver from 'semver';
import { UsageError } from '../../process/usage-error.ts';
import { skip } from '../../sdk/verdict.ts';
import { callEngine } from '../../containers/api.ts';
import { clientEnvironment } from '../../containers/client.ts';
import { attempt, together } from '../../process/command.ts';
import { messageOf } from '../../process/errors.ts';
import { fixturePath } from '../../process/fixture-path.ts';
import type { NodeImages } from '../distribution.ts';
import { AUDIT_POLICY } from '../audit-stream.ts';
import { flavours, kindConfig, kindSettings, type KindNode } from './config.ts';
import { versionConflict, releaseIn, unpack, type KindRelease } from './image-contents.ts';
import { machineLike, requireKubeadmJoining } from './join.ts';
import { rotateKubeadmCertificates } from './rotation.ts';
import { upgradeKind, upgradeSettings } from './upgrade.ts';
import { machinesOf } from '../machines.ts';
import { awaitKubernetes, type Installation } from '../kubernetes-start.ts';
import { startLoadBalancer } from '../node-container.ts';
import { sharedDirectory, type Infrastructure, type NodeSpec, type StartedCluster } from '../infrastructure.ts';

interface Releases {
  start: KindRelease;
  upgrade?: KindRelease;
  kubelets?: KindRelease;
}

async function releasesIn(infra: Infrastructure, images: NodeImages): Promise<Releases> {
  const [start, upgrade, kubelets] = await together([
    releaseIn(infra, images.start),
    images.upgrade && releaseIn(infra, images.upgrade),
    images.kubelets && releaseIn(infra, images.kubelets),
  ]);
  const why = versionConflict({ start: start.version, upgrade: upgrade?.version, kubelets: kubelets?.kubeletVersion });
  if (why !== undefined) throw new UsageError(why);
  return { start, upgrade, kubelets };
}

type MountsOf = (node: NodeSpec) => Promise<KindNode['mounts']>;

/** Each node gets its own copy of each file, so that a change on one node stays there. */
async function planMounts(infra: Infrastructure, { start, kubelets }: Releases): Promise<MountsOf> {
  const { engine, volume, target } = infra;
  // kind binds only paths. Docker Desktop takes a path that it does not share from its virtual machine, which has this one.
  const shared = (await callEngine(engine, `inspect ${volume}`, (api) => api.getVolume(volume).inspect())).Mountpoint;
  const files = { [AUDIT_POLICY]: await readFile(fixturePath('images', 'audit-policy.yaml'), 'utf8'), ...target.files };
  const oldKubelet = kubelets && `${shared}/${await unpack(infra, kubelets, 'kubelet')}/kubelet`;
  return async ({ name, role }) => {
    const mounts: Record<string, string> = { [sharedDirectory]: shared };
    if (role === 'worker' && oldKubelet !== undefined) mounts[start.kubeletPath] = oldKubelet;
    for (const [index, [path, content]] of Object.entries(files).entries()) {
      mounts[path] = join(infra.directory, `${name}-file-${index}`);
      await writeFile(mounts[path], content, { mode: content.startsWith('#!') ? 0o755 : 0o644 });
    }
    return mounts;
  };
}

/** kind prints all of kubeadm's verbose log and a stack trace. These are the lines that say what went wrong. */
function kindErrors(log: string): string {
  const lines = log.split('\n').filter((line) => /^(ERROR|error|Error|docker:|Command Output: [^IW])/.test(line));
  // kind's own line comes first, and only names the command that failed.
  return [...lines.slice(1), ...lines.slice(0, 1)].map((line) => line.slice(0, 500)).join('\n');
}

async function createCluster(infra: Infrastructure, images: NodeImages, kind: string): Promise<StartedCluster> {
  const { target } = infra;
  const releases = await releasesIn(infra, images);
  const { start } = releases;
  const mountsOf = await planMounts(infra, releases);
  // With several control planes, kind would want an image of its own for a load balancer.
  const made = infra.nodes.filter((node) => node.role === 'worker' || node === infra.controlPlane);
  const further = infra.nodes.filter((node) => !made.includes(node));
  const nodes = await together(made.map(async (node) => ({ ...node, mounts: await mountsOf(node) })));
  // From 1.35 a kubelet refuses cgroup v1 by default. The setting is older, so a release before an upgrade can have it.
  const allowsCgroupV1 =
    infra.engine.info.cgroupVersion !== '2' && semver.minor((releases.upgrade ?? start).version) >= 35;
  const config = kindConfig(target, start, nodes, {
    loadBalancer: images.loadBalancer && infra.endpoint,
    allowsCgroupV1,
  });
  if (images.loadBalancer)
    await startLoadBalancer(infra, images.loadBalancer, 6443, (host) => `https://${host}/readyz`);
  let current = start;
  const machines = machinesOf(infra, flavours[start.flavour].commands, {
    async machineLike(node) {
      if (current.flavour !== start.flavour) skip('The upgrade went to another kind of node image, which cannot join.');
      await requireKubeadmJoining(infra);
      return machineLike(infra, node, current, mountsOf);
    },
    rotateCertificates: () => rotateKubeadmCertificates(infra),
  });
  const kubeconfig = join(infra.directory, 'kind-kubeconfig');
  const giveUp = new AbortController();
  let installation: Installation = { state: 'running', doing: 'kind is still creating the cluster', made };
  const creation = attempt(
    kind,
    ['create', 'cluster', '--retain', '--name', infra.name, '--kubeconfig', kubeconfig, '--config=-'],
    {
      input: JSON.stringify(config),
      signal: giveUp.signal,
      env: {
        ...clientEnvironment(infra.engine.address),
        KIND_EXPERIMENTAL_DOCKER_NETWORK: infra.network,
        KIND_EXPERIMENTAL_PODMAN_NETWORK: infra.network,
      },
    },
  ).then(({ stderr, failure }) => {
    if (failure !== '') throw new Error(`kind could not create the cluster: ${kindErrors(stderr) || failure}`);
  });
  // One after the other: etcd takes one new member at a time.
  async function joinControlPlanes(): Promise<void> {
    for (const node of further) {
      giveUp.signal.throwIfAborted();
      installation = { state: 'running', doing: `${node.name} is still joining`, made };
      const add = await machineLike(infra, infra.controlPlane, start, mountsOf);
      await add(node, async () => void made.push(node));
    }
  }
  void creation.then(joinControlPlanes).then(
    () => (installation = { state: 'done' }),
    (error: unknown) => (installation = { state: 'failed', why: messageOf(error), made }),
  );

  try {
    const started = await awaitKubernetes(
      infra,
      machines,
      '/etc/kubernetes/admin.conf',
      () => installation,
      () => further.length === 0 && infra.onServing?.(machines),
    );
    const cluster = { ...started, machines, settings: kindSettings(target, start.flavour, allowsCgroupV1) };
    if (releases.upgrade === undefined) return cluster;
    const upgrade = { from: start, to: releases.upgrade, skewed: releases.kubelets !== undefined };
    const settings = [...cluster.settings, ...upgradeSettings(upgrade)];
    const upgradeNow = (): Promise<string> =>
      upgradeKind(infra, cluster, upgrade).finally(() => (current = upgrade.to));
    return { ...cluster, settings, upgrade: upgradeNow };
  } finally {
    giveUp.abort();
    await creation.catch(() => {});
  }
}

/** `kind` is the program to run. */
export function startKind(infra: Infrastructure, images: NodeImages, kind: string): Promise<StartedCluster> {
  return createCluster(infra, images, kind).catch((error: unknown) => {
    // The engine may still be creating a node that kind had asked for.
    if (infra.signal?.aborted) infra.engine.expectLateContainer();
    throw error;
  });
}
