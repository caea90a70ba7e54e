import { expect, test } from 'vitest';
import { kubeletDirectoryIn } from './kubelet-directory.ts';

test.each([
  [['kubelet', '--root-dir=/var/lib/k0s/kubelet', '--v=1'], '/var/lib/k0s/kubelet'],
  [['kubelet', '--root-dir', '/first', '--root-dir', '/data/my kubelet/'], '/data/my kubelet'],
  [['k3s', 'agent', '--kubelet-arg=root-dir=/data/kubelet'], '/data/kubelet'],
  [['k3s', 'agent', '--kubelet-arg', 'root-dir=/data/kubelet'], '/data/kubelet'],
  [
    ['kubelite', '--kubelet-args-file=/var/snap/microk8s/7394/args/kubelet'],
    '/var/snap/microk8s/common/var/lib/kubelet',
  ],
  [['kubelet', '--cert-dir=/etc/pki', '--other-root-dir=/other'], undefined],
])('%j', (commandLine, directory) => {
  expect(kubeletDirectoryIn(commandLine)).toBe(directory);
});
