import type { GoProgram } from '../../containers/images/go.ts';
import type { Release } from '../release.ts';

export const releases: Release[] = [
  {
    version: '1.29.14',
    packaged: '1.29.4',
    digest: 'sha256:8703bd94ee24e51b778d5556ae310c6c0fa67d761fae6379c8e0bb480e6fea29',
  },
  {
    version: '1.30.13',
    packaged: '1.30.3',
    digest: 'sha256:397209b3d947d154f6641f2d0ce8d473732bd91c87d9575ade99049aa33cd648',
  },
  {
    version: '1.31.14',
    packaged: '1.31.4',
    digest: 'sha256:6f86cf509dbb42767b6e79debc3f2c32e4ee01386f0489b3b2be24b0a55aac2b',
  },
  {
    version: '1.32.11',
    packaged: '1.32.3',
    digest: 'sha256:5fc52d52a7b9574015299724bd68f183702956aa4a2116ae75a63cb574b35af8',
  },
  {
    version: '1.33.7',
    packaged: '1.33.4',
    digest: 'sha256:d26ef333bdb2cbe9862a0f7c3803ecc7b4303d8cea8e814b481b09949d353040',
  },
  { version: '1.34.3', digest: 'sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48' },
];

export function officialKindImage(version: string): string {
  const digest = releases.find((each) => each.version === version)?.digest;
  return `kindest/node:v${version}${digest === undefined ? '' : `@${digest}`}`;
}

export const controlPlanePrograms = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
export const kubernetesPrograms = [...controlPlanePrograms, 'kubelet', 'kube-proxy', 'kubeadm', 'kubectl'];

export const kindSource: GoProgram = { name: 'kind', module: 'node-tools', package: 'sigs.k8s.io/kind', local: true };
