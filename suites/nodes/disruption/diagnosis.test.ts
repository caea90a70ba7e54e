import { describe, expect, test } from 'vitest';
import { agentKeepsExiting, refusedJoin, whyNotJoined } from './diagnosis.ts';
import { nodeOfHolder } from './leader.ts';
import { keyIdOf } from './signing-key.ts';

describe('an agent after a reboot', () => {
  const exits = (times, said, exit = 'seatrial: the agent exited with status 1') =>
    Array.from({ length: times }, (_, at) => `E0101 10:01:0${at}.1 ${said}\n${exit}\n`).join('');
  const earlier = 'I0101 10:00:00.1 started\n';

  test('is named with its last lines when it keeps exiting', () => {
    expect(agentKeepsExiting('worker-1', earlier, earlier + exits(4, 'open /run/ca.crt: no such file'))).toMatchObject({
      key: 'agent-keeps-exiting',
      facts: { log: 'E0101 10:01:03.1 open /run/ca.crt: no such file' },
    });
  });

  test("is found in systemd's words too", () => {
    const log = exits(4, 'swap is on', 'kubelet.service: Main process exited, code=exited, status=1/FAILURE');
    expect(agentKeepsExiting('worker-1', '', log)?.facts?.log).toContain('swap is on');
  });

  test('may exit a few times while the node boots', () => {
    expect(agentKeepsExiting('worker-1', earlier, earlier + exits(3, 'no runtime yet'))).toBeUndefined();
  });

  test('is not blamed for its exits before the reboot', () => {
    const before = `${exits(5, 'no config yet')}I0101 10:02:00.1 started\n`;
    expect(agentKeepsExiting('worker-1', before, `${before}I0101 10:03:00.1 started\n`)).toBeUndefined();
  });

  test('is not blamed for a limit of the host', () => {
    expect(agentKeepsExiting('worker-1', '', exits(5, 'inotify_init: too many open files'))).toBeUndefined();
  });
});

describe('a machine that joins', () => {
  const request = (second, code, userAgent = 'kubeadm/v1.34.3') => ({
    verb: 'get',
    requestURI: '',
    user: { username: 'system:anonymous', groups: [] },
    userAgent,
    objectRef: { resource: 'configmaps', namespace: 'kube-public', name: 'cluster-info' },
    responseStatus: { code },
    stageTimestamp: new Date(second * 1000).toISOString(),
  });
  const refused = [0, 5, 10].map((second) => request(second, 403));

  test('is kept out by a lasting refusal of kubeadm', () => {
    expect(whyNotJoined(refused, [])).toMatchObject({
      key: 'refused: system:anonymous get configmaps',
      fix: expect.stringContaining('kube-public/cluster-info'),
    });
  });

  test("is not by one that has ended, or by somebody else's", () => {
    expect(whyNotJoined([...refused, request(15, 200)], [])).toBeUndefined();
    expect(
      whyNotJoined(
        [0, 5, 10].map((second) => request(second, 403, 'curl/8')),
        [],
      ),
    ).toBeUndefined();
  });

  test('has the refusal that kubeadm gave up at put down to the group of the tokens', () => {
    const said = 'nodes "a" is forbidden: User "system:bootstrap:abcdef" cannot get resource "nodes" in API group ""';
    const finding = refusedJoin(`kubeadm join failed on worker-2: ${said}`);
    expect(finding?.key).toBe('refused: system:bootstrap:* get nodes');
    expect(finding?.fix).toContain('kind: Group\n    name: system:bootstrappers:kubeadm:default-node-token');
    expect(refusedJoin('kubeadm join failed on worker-2: connection refused')).toBeUndefined();
  });
});

test.each([
  ['run-control-plane_0b1c', 'one'],
  ['run-control-plane2_0b1c', 'two'],
  ['ip-10-0-0-3_0b1c', 'three'],
  ['hosted-7d9f_0b1c', undefined],
])('the holder %s is the node %s', (holder, node) => {
  const hosts = { one: 'run-control-plane', two: 'run-control-plane2', three: 'ip-10-0-0-3.internal' };
  expect(nodeOfHolder(holder, new Map(Object.entries(hosts)))).toBe(node);
});

test("a token's header names its key", () => {
  expect(keyIdOf(`${Buffer.from('{"alg":"RS256","kid":"a?>"}').toString('base64url')}.e30.x`)).toBe('a?>');
});
