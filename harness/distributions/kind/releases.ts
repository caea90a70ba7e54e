import type { GoProgram } from '../../containers/images/go.ts';
import { catalogue } from '../release.ts';

export const releases = catalogue.kind;

export function officialKindImage(version: string): string {
  const digest = releases.find((each) => each.version === version)?.digest;
  return `kindest/node:v${version}${digest === undefined ? '' : `@${digest}`}`;
}

export const controlPlanePrograms = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
export const kubernetesPrograms = [...controlPlanePrograms, 'kubelet', 'kube-proxy', 'kubeadm', 'kubectl'];

export const kindSource: GoProgram = { name: 'kind', module: 'node-tools', package: 'sigs.k8s.io/kind', local: true };
