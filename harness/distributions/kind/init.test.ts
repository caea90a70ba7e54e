import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { testFolder } from '../../../scripts/test-folder.ts';
import { fixturePath } from '../../process/fixture-path.ts';

const [agent] = /^agent\(\) \{$.*?^\}$/ms.exec(readFileSync(fixturePath('images/kind/seatrial/init.sh'), 'utf8'));

const fromKubeadm = {
  'etc/kubernetes/bootstrap-kubelet.conf': 'kind: Config\n',
  'var/lib/kubelet/config.yaml': 'kind: KubeletConfiguration\n',
  'var/lib/kubelet/kubeadm-flags.env': 'KUBELET_KUBEADM_ARGS="--hostname-override=worker-2"\n',
};

test.concurrent.each(Object.keys(fromKubeadm))('the kubelet starts only when kubeadm has written %s', async (file) => {
  const kubelet = `#!/bin/sh\necho "$@"; cat ${file}`;
  const { path, write } = testFolder({ ...fromKubeadm, [file]: '', kubelet });
  const script = `${agent.replaceAll(/(?<=[ =])\/(?=var|etc)/g, '')}\nagent`;
  const started = execa('sh', ['-c', script], { cwd: path, env: { PATH: `${path}:${process.env.PATH}` } });

  await sleep(300);
  write(file, fromKubeadm[file]);

  const { stdout } = await started;
  expect(stdout).toContain(' --hostname-override=worker-2\n');
  expect(stdout).toContain(fromKubeadm[file].trim());
});
