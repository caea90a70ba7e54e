import { expect, it } from 'vitest';
import { exitLoop } from './node-trouble.ts';

const life = 'unknown flag: --typo\nseatrial: the agent exited with status 1\n';

it('gives the last words of an agent that exited three times', () => {
  expect(exitLoop(`${life.repeat(3)}starting`)).toBe('unknown flag: --typo');
});

it('bears with two exits', () => {
  expect(exitLoop(life.repeat(2))).toBeUndefined();
});

it.each([
  [
    'a kubelet that refuses its configuration',
    'Flag --provider-id has been deprecated\nE0101 08:00:00.1 9 run.go:72] "command failed" err="failed to validate kubelet configuration, error: kubelet is configured to not run on a host using cgroup v1, path: &TypeMeta{Kind:,APIVersion:,}"',
    'failed to validate kubelet configuration, error: kubelet is configured to not run on a host using cgroup v1',
  ],
  [
    'an API server that prints its usage',
    '2025-01-01T00:00:00Z stderr F Error: unknown flag: --typo\n2025-01-01T00:00:00Z stderr F Usage:',
    'Error: unknown flag: --typo',
  ],
  [
    'k3s',
    'level=error msg="no route"\nlevel=fatal msg="bad token"\nlevel=info msg="Shutdown"',
    'level=fatal msg="bad token"',
  ],
  ['a script', 'starting\nsh: k3s: not found', 'sh: k3s: not found'],
])('begins with the error of %s', (_, output, line) => {
  expect(exitLoop(`${output}\nseatrial: the agent exited with status 1\n`.repeat(3)).split('\n')[0]).toBe(line);
});

it("reads systemd's journal, and bears with the exits during kubeadm's work", () => {
  const once = 'Error: no bootstrap file\nkubelet.service: Main process exited, code=exited, status=1/FAILURE\n';
  expect(exitLoop(once.repeat(5))).toBeUndefined();
  expect(exitLoop(once.repeat(10))).toBe('Error: no bootstrap file');
});
