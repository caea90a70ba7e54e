import { expect, it } from 'vitest';
import { cgroupDirectories } from './cgroups.ts';

it('is below our own group in each hierarchy of cgroup v1', () => {
  expect(cgroupDirectories('3:name=systemd:/\n2:cpu,cpuacct:/job\n1:memory:/job/a:b\n0::/\n', 'run')).toEqual([
    '/sys/fs/cgroup/systemd/run',
    '/sys/fs/cgroup/cpu,cpuacct/job/run',
    '/sys/fs/cgroup/memory/job/a:b/run',
    '/sys/fs/cgroup/unified/run',
  ]);
});

it('is beside our own group on cgroup v2', () => {
  expect(cgroupDirectories('0::/job/shell\n', 'run')).toEqual(['/sys/fs/cgroup/job/run']);
});
