import { join } from 'node:path';
import semver from 'semver';
import { contentKey } from '../../containers/cache.ts';
import { attempt, together } from '../../process/command.ts';
import { debianRootKey } from '../../containers/private-engine/debian.ts';
import type { Engine } from '../../containers/engine.ts';
import type { Architecture } from '../../containers/info.ts';
import type { Progress } from '../../process/progress.ts';
import {
  writeImages,
  writeLayer,
  writePartOfLayer,
  type Contents,
  type ImageDefinition,
} from '../../containers/images/archive.ts';
import { baseLayer } from '../../containers/images/base.ts';
import { condaPackages } from '../../containers/images/conda.ts';
import { goBinary, goKey, type GoProgram } from '../../containers/images/go.ts';
import type { Image } from '../../containers/images/image.ts';
import type { Assembly } from '../distribution.ts';
import type { OwnProgram } from '../own-programs.ts';
import { nodeScripts } from '../../containers/images/source-files.ts';
import { ownRepository } from '../../containers/images/references.ts';
import { assembledImage } from '../../containers/images/store.ts';
import { controlPlanePrograms, kindSource } from './releases.ts';

const etcd: GoProgram = { name: 'etcd', module: 'node-tools', package: 'go.etcd.io/etcd/server/v3' };

const containerd2 = ['containerd', 'containerd-shim-runc-v2', 'ctr'].map((name): GoProgram => ({
  name,
  module: 'containerd',
  package: `github.com/containerd/containerd/v2/cmd/${name}`,
}));

/** In place of Debian's 1.7. A kubelet is due to need 2 from 1.38, and an upgrade keeps the runtime of the minor before. */
function runtimeFor(version: string): GoProgram[] {
  return (semver.coerce(version)?.minor ?? 0) >= 37 ? containerd2 : [];
}

/** The program to run as kind: the user's, if it loads current node images, or else one that is built here. */
export async function kindProgram(engine: Engine, progress: Progress): Promise<string> {
  const version = semver.coerce((await attempt('kind', ['version'])).stdout);
  return version !== null && semver.gte(version, '0.32.0') ? 'kind' : goBinary(engine, kindSource, progress);
}

/** The part of the base that pods of the control plane need: C libraries, iptables for kube-proxy, and a pause. */
export const podRuntime = new RegExp(
  [
    '^(bin|sbin|lib|lib64)$',
    '^usr/(lib|lib64)/ld-',
    '^usr/lib/[^/]+-linux-gnu/(xtables/|ld-|lib(c|m|dl|pthread|resolv|xtables|mnl|nftnl|nfnetlink|netfilter_conntrack|ip[46]tc)\\.so)',
    '^(usr/sbin|etc/alternatives)/(x|ip6?)tables',
    '^etc/protocols$',
    '^usr/bin/sleep$',
  ].join('|'),
);

/** Fewer garbage collections: a run lacks CPU time, not memory. */
const environment = ['GOGC=400'];

/** Raise this when the code below lays an image out differently. */
const layout = 2;

/** What a node has in place of one packaged release. */
interface Substitutes {
  programs: OwnProgram[];
  /** The release that the other programs come from, if any are left. */
  rest?: string;
}

/** As in kubeadm's names of images. */
const asTag = (version: string): string => version.replaceAll(/[^\w.-]/g, '_');

export async function kindNodeTag(version: string, architecture: Architecture, own?: Substitutes): Promise<string> {
  const built = await Promise.all([etcd, ...runtimeFor(version)].map((program) => goKey(program, architecture)));
  const inputs = [debianRootKey(architecture), await nodeScripts('kind'), ...built];
  const theirs = own ? [own.rest, own.programs.map(({ name, digest }) => [name, digest])] : [];
  return `${asTag(version).slice(0, 80)}-${contentKey(layout, ...inputs, podRuntime.source, ...theirs)}`;
}

/** `version` is the API server's. */
export async function assembleKindNode(
  engine: Engine,
  version: string,
  progress: Progress,
  own?: Substitutes,
): Promise<Image> {
  const { architecture, signal } = engine;
  return assembledImage(engine, 'kind-node', await kindNodeTag(version, architecture, own), async (scratch) => {
    const packaged = own ? own.rest : version;
    const packages = ['server', 'node', 'client'].map((part) => `kubernetes-${part}==${packaged}`);
    const prefix = packaged === undefined ? '' : await condaPackages(packages, engine);
    const [base, etcdFile] = await together([baseLayer(engine, progress), goBinary(engine, etcd, progress)]);
    const fileOf = (name: string): string =>
      own?.programs.find((one) => one.name === name)?.file ?? join(prefix, 'bin', name);
    const program = (name: string, file = fileOf(name)): Contents => ({ [`usr/local/bin/${name}`]: { file } });

    const runtime = await writePartOfLayer(join(scratch, 'runtime'), base, podRuntime, signal);
    const podImage = async (name: string, reference: string, file?: string): Promise<ImageDefinition> => ({
      reference,
      layers: [runtime, await writeLayer(join(scratch, name), program(name, file), signal)],
      environment,
    });
    const component = (name: string): Promise<ImageDefinition> =>
      podImage(name, `registry.k8s.io/${name}:v${asTag(version)}`);
    const everyNode = [
      { reference: `${ownRepository}/pause:node`, layers: [runtime], entrypoint: ['/usr/bin/sleep', 'infinity'] },
      await component('kube-proxy'),
    ];
    const controlPlane = await together([
      podImage('etcd', `${ownRepository}/etcd:node`, etcdFile),
      ...controlPlanePrograms.map(component),
    ]);

    const archive = async (role: string, images: ImageDefinition[]): Promise<Contents> => ({
      [`seatrial/${role}.tar`]: { file: await writeImages(join(scratch, role), images, engine) },
    });
    const runtimePrograms = await together(
      runtimeFor(version).map(async (one, _, all) => program(one.name, await goBinary(engine, one, progress, all))),
    );
    const contents = {
      ...Object.fromEntries(runtimePrograms.flatMap(Object.entries)),
      ...(await nodeScripts('kind')),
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
      environment,
    };
  });
}

export const assembly: Assembly = { name: 'kind-node', tag: kindNodeTag, assemble: assembleKindNode };
