import { join } from 'node:path';
import semver from 'semver';
import { contentKey } from '../engine/cache.ts';
import { attempt, together } from '../engine/command.ts';
import { debianRootKey } from '../engine/debian.ts';
import type { Engine } from '../engine/engine.ts';
import type { Progress } from '../engine/progress.ts';
import { writeImages, writeLayer, writePartOfLayer, type Contents, type ImageDefinition } from './archive.ts';
import { baseLayer } from './base.ts';
import { condaPackages } from './conda.ts';
import { goBinary, goKey, type GoProgram } from './go.ts';
import type { Image } from './image.ts';
import { nodeScripts } from './source-files.ts';
import { assembledImage, ownRepository } from './store.ts';

const kind: GoProgram = { name: 'kind', module: 'node-tools', package: 'sigs.k8s.io/kind', local: true };
const etcd: GoProgram = { name: 'etcd', module: 'node-tools', package: 'go.etcd.io/etcd/server/v3' };

/** The program to run as kind: the user's, if it loads current node images, or else one that is built here. */
export async function kindProgram(engine: Engine, progress: Progress): Promise<string> {
  const version = semver.coerce((await attempt('kind', ['version'])).stdout);
  return version !== null && semver.gte(version, '0.32.0') ? 'kind' : goBinary(engine, kind, progress);
}

/** The part of the base that pods of the control plane need: C libraries, iptables for kube-proxy, and a pause. */
const podRuntime = new RegExp(
  [
    '^(bin|sbin|lib|lib64)$',
    '^usr/(lib|lib64)/ld-',
    '^usr/lib/[^/]+-linux-gnu/(xtables/|ld-|lib(c|m|dl|pthread|resolv|xtables|mnl|nftnl|nfnetlink|netfilter_conntrack|ip[46]tc)\\.so)',
    '^(usr/sbin|etc/alternatives)/(x|ip6?)tables',
    '^etc/protocols$',
    '^usr/bin/sleep$',
  ].join('|'),
);

/** Raise this when the code below lays an image out differently. */
const layout = 1;

export async function assembleKindNode(engine: Engine, version: string, progress: Progress): Promise<Image> {
  const { architecture, signal } = engine;
  const scripts = await nodeScripts('kind');
  const etcdKey = await goKey(etcd, architecture);
  const key = contentKey(layout, debianRootKey(architecture), scripts, etcdKey, podRuntime.source);

  return assembledImage(engine, 'kind-node', `${version}-${key}`, async (scratch) => {
    const packages = ['server', 'node', 'client'].map((part) => `kubernetes-${part}==${version}`);
    const prefix = await condaPackages(packages, engine);
    const [base, etcdFile] = await together([baseLayer(engine, progress), goBinary(engine, etcd, progress)]);
    const program = (name: string, file = join(prefix, 'bin', name)): Contents => ({
      [`usr/local/bin/${name}`]: { file },
    });

    const runtime = await writePartOfLayer(join(scratch, 'runtime'), base, podRuntime, signal);
    const podImage = async (name: string, reference: string, file?: string): Promise<ImageDefinition> => ({
      reference,
      layers: [runtime, await writeLayer(join(scratch, name), program(name, file), signal)],
    });
    const component = (name: string): Promise<ImageDefinition> => podImage(name, `registry.k8s.io/${name}:v${version}`);
    const everyNode = [
      { reference: `${ownRepository}/pause:node`, layers: [runtime], entrypoint: ['/usr/bin/sleep', 'infinity'] },
      await component('kube-proxy'),
    ];
    const controlPlane = await together([
      podImage('etcd', `${ownRepository}/etcd:node`, etcdFile),
      ...['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'].map(component),
    ]);

    const archive = async (role: string, images: ImageDefinition[]): Promise<Contents> => ({
      [`seatrial/${role}.tar`]: { file: await writeImages(join(scratch, role), images, engine) },
    });
    const contents = {
      ...scripts,
      ...program('kubelet'),
      ...program('kubeadm'),
      ...program('kubectl'),
      ...(await archive('worker', everyNode)),
      ...(await archive('control-plane', [...everyNode, ...controlPlane])),
      'kind/version': { text: `v${version}` },
    };
    return {
      layers: [base, await writeLayer(join(scratch, 'node'), contents, signal)],
      entrypoint: ['tini', '--', 'sh', '/seatrial/init.sh'],
    };
  });
}
