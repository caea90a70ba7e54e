import { describe, expect, test } from 'vitest';
import type { AuditEntry } from '../../../harness/platforms/kubernetes/access/audit-entry.ts';
import { kubeletOf, whyNoHeartbeat, whyNotReady } from './kubelet-requests.ts';

const node = (name: string) => ({ username: `system:node:${name}`, groups: ['system:nodes'] });
const lease = { apiGroup: 'coordination.k8s.io', resource: 'leases', namespace: 'kube-node-lease', name: 'a' };

function entry(more: Partial<AuditEntry>, second = 0): AuditEntry {
  return {
    verb: 'update',
    requestURI: '/',
    user: node('a'),
    userAgent: 'kubelet/v1.34.3',
    objectRef: lease,
    responseStatus: { code: 200 },
    stageTimestamp: new Date(second * 1000).toISOString(),
    ...more,
  };
}

const refused = (more: Partial<AuditEntry>, seconds = [0, 2, 4]) =>
  seconds.map((second) => entry({ responseStatus: { code: 403 }, ...more }, second));

describe('kubeletOf', () => {
  const admin = { username: 'admin', groups: [] };

  test('takes the latest heartbeat, whatever the program is called', () => {
    const shared = entry({ user: { username: 'kubelet', groups: ['x'] }, userAgent: 'k3s/v1.34.2+k3s1' });
    expect(kubeletOf('a', [entry({}), shared])).toEqual({ node: 'a', user: 'kubelet', groups: ['x'] });
  });

  test.each<[string, Partial<AuditEntry>]>([
    ['an impersonated write', { user: admin, impersonatedUser: node('a') }],
    ['a request of ours', { userAgent: 'seatrial' }],
    ['a read of the lease', { verb: 'get' }],
    ['the lease of another node', { objectRef: { ...lease, name: 'b' } }],
    ['a lease of that name elsewhere', { objectRef: { ...lease, namespace: 'kube-system' } }],
    ['a request that was not authenticated', { user: { username: '', groups: [] } }],
    [
      'a status that another component wrote',
      { userAgent: 'flanneld', objectRef: { resource: 'nodes', subresource: 'status', name: 'a' } },
    ],
  ])('learns nothing from %s', (_, more) => {
    expect(kubeletOf('a', [entry(more)])).toBeUndefined();
  });
});

describe('whyNotReady', () => {
  const register = { verb: 'create', objectRef: { resource: 'nodes' } };

  test('names the earliest step that is refused', () => {
    const finding = whyNotReady([...refused({}), ...refused(register)], []);
    expect(finding).toMatchObject({ key: 'refused: system:node:* create nodes', facts: { who: 'system:node:a' } });
  });

  describe('when a node is refused a certificate', () => {
    const objectRef = { apiGroup: 'certificates.k8s.io', resource: 'certificatesigningrequests' };
    const signing = refused({ verb: 'create', objectRef });

    test.each([
      [
        'and can do nothing without it',
        [],
        'refused: system:node:* create certificatesigningrequests.certificates.k8s.io',
      ],
      ['and registration with the one that it has', refused(register), 'refused: system:node:* create nodes'],
      ['and registers with the one that it has', [entry(register)], undefined],
    ])('%s', (_, others, key) => {
      expect(whyNotReady([...signing, ...others], [])?.key).toBe(key);
    });
  });

  test('a kubelet that waits for its first certificate is anonymous, which is a cause only after minutes', () => {
    const objectRef = { apiGroup: 'certificates.k8s.io', resource: 'certificatesigningrequests' };
    const asked = entry({ verb: 'create', objectRef, user: { username: 'system:bootstrap:abcdef', groups: [] } });
    const anonymous = (seconds) =>
      refused({ ...register, user: { username: 'system:anonymous', groups: [] } }, seconds);
    const key = 'refused: system:anonymous create nodes';
    expect(whyNotReady([asked, ...anonymous([0, 5, 11])], [])).toBeUndefined();
    expect(whyNotReady([asked, ...anonymous([0, 60, 125])], [])?.key).toBe(key);
    expect(whyNotReady([{ ...asked, sourceIPs: ['10.0.0.9'] }, ...anonymous([0, 5, 11])], [])?.key).toBe(key);
  });

  test('keeps the id of a token out of the key', () => {
    const objectRef = { apiGroup: 'certificates.k8s.io', resource: 'certificatesigningrequests' };
    const entries = refused({ verb: 'create', objectRef, user: { username: 'system:bootstrap:abcdef', groups: [] } });
    expect(whyNotReady(entries, [])?.key).toBe(
      'refused: system:bootstrap:* create certificatesigningrequests.certificates.k8s.io',
    );
  });

  test.each<[string, AuditEntry[], string[]]>([
    ['a brief refusal', refused(register, [0, 0.1, 0.2]), []],
    ['one that was overcome', [...refused(register), entry(register, 5)], []],
    ['one of a node that is Ready', refused(register), ['a']],
    ['one that readiness does not hang on', refused({ verb: 'list', objectRef: { resource: 'secrets' } }), []],
  ])('does not blame %s', (_, entries, ready) => {
    expect(whyNotReady(entries, ready)).toBeUndefined();
  });
});

describe('whyNoHeartbeat', () => {
  const unauthenticated = { user: { username: '', groups: [] }, responseStatus: { code: 401 } };

  test.each<[string, AuditEntry[], string | undefined]>([
    ['a lasting 403', refused({}), 'refused: system:node:* update leases.coordination.k8s.io'],
    ['a lasting 401', refused(unauthenticated), 'refused: the credentials of a kubelet'],
    ['a 401 that was overcome', [...refused(unauthenticated), entry({}, 5)], undefined],
    ['a brief 401', refused(unauthenticated, [0, 0.1, 0.2]), undefined],
    ["another node's refusals", refused({ objectRef: { ...lease, name: 'b' } }), undefined],
    ['silence', [], undefined],
  ])('of %s', (_, entries, key) => {
    expect(whyNoHeartbeat('a', entries)?.key).toBe(key);
  });
});
