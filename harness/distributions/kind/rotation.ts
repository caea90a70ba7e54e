import { together } from '../../process/command.ts';
import { awaitInNode } from '../node-wait.ts';
import type { Infrastructure } from '../infrastructure.ts';
import { newSigningKey } from '../signing-key.ts';
import { KUBECTL } from './join.ts';

const PKI = '/etc/kubernetes/pki';

/** The kubelet starts them again. Asked to end, an API server would wait a minute for its watches. */
const END_CONTROL_PLANE = `for process in /proc/[0-9]*; do
  case $(cat $process/comm) in kube-apiserver | kube-controller | kube-scheduler | etcd)
    grep -q /etc/kubernetes/ $process/cmdline && kill -9 \${process#/proc/} && while [ -e $process ]; do sleep 0.1; done
  esac
done 2>/dev/null
true`;

/**
 * Renews the certificates as kubeadm's manual has it, and signs tokens with a new key while the old one stays trusted.
 * All control planes restart at once, so that none meets a token of a key that it does not know yet.
 */
export async function rotateKubeadmCertificates(infra: Infrastructure): Promise<void> {
  const nodes = infra.nodes.filter(({ role }) => role === 'control-plane');
  const { privateKey, publicKey } = newSigningKey();
  for (const container of nodes.map((node) => infra.containerOf(node))) {
    await container.writeFile(`${PKI}/sa.pub`, `${publicKey}${await container.output(['cat', `${PKI}/sa.pub`])}\n`);
    await container.writeFile(`${PKI}/sa.key`, privateKey);
    await container.output(['kubeadm', 'certs', 'renew', 'all']);
  }
  await together(nodes.map((node) => infra.containerOf(node).output(['sh', '-c', END_CONTROL_PLANE])));
  const ready = [...KUBECTL, '--server=https://127.0.0.1:6443', '--tls-server-name=kubernetes', 'get', '--raw=/readyz'];
  for (const node of nodes) await awaitInNode(infra, node, `the API server of ${node.name} to serve again`, ready);
}
