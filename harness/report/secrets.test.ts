import { generateKeyPairSync, randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { testFolder } from '../../scripts/test-folder.ts';
import { leaksUnder } from './samples/leaks.ts';
import { check, run } from './samples/runs.ts';
import { holdSecret, holdSecretsIn, holdSecretVariables, redact, withoutSecrets } from './secrets.ts';

const pem = { type: 'pkcs8', format: 'pem' } as const;
const key = generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export(pem).toString().trim();
const keyLines = key.split('\n');
const base64 = (text) => Buffer.from(text).toString('base64');
const part = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
const jwt = `${part({ alg: 'RS256' })}.${part({ sub: 'system:serviceaccount:a:probe' })}.c2lnbmF0dXJl`;
const S = 'Zq81xW4kP0vB7nM2';
holdSecret('held/by the"run');

test.each([
  ['a key', key, keyLines[2]],
  ['a key without its end', keyLines.slice(0, 3).join('\n'), keyLines[2]],
  ['a key in base64', base64(key), base64(key).slice(60, 80)],
  ['a service account token', jwt, 'c2lnbmF0dXJl'],
  ['that token in a Secret', base64(jwt), base64(jwt).slice(-20)],
  ['a pull secret', base64(`{"auths":{"r":{"auth":"${S}"}}}`), 'eyJhdXRocyI6'],
  ['a bootstrap token', 'abc123.0123456789abcdef', '0123456789abcdef'],
  ['a k3s token', `K10${'a'.repeat(64)}::server:${S}`, S],
  ["a Nomad token's accessor", 'DELETE /v1/acl/token/0b7c61de-52aa-4c1f-9e03-7d4f8a6b2c95', '7d4f8a6b2c95'],
  ["a plugin's token", `k8s-aws-v1.${S}${S}`, S],
  ['a held value', 'held/by the"run', 'by the'],
  ['a held value in base64', base64('held/by the"run'), base64('held/by').slice(0, 8)],
  ['a held value in an address', 'held%2Fby%20the%22run', 'by%20the'],
  ...[
    `--token=${S}`,
    `k3s agent --agent-token ${S}`,
    `["--password", "${S}"]`,
    `NOMAD_TOKEN='${S}'`,
    `secret_id=${S}`,
    `password = "${S}"`,
    `{"SecretID": "${S}"}`,
    `{"auths":{"r.example":{"auth":"${S}"}}}`,
    `{"name": "OS_PASSWORD", "value": "${S}"}`,
    `Authorization: Bearer ${S}`,
    `Authorization: Basic ${S}`,
    `> X-Nomad-Token: ${S}`,
    `https://robot:${S}@registry.example/v2/`,
    `mysql://root:p@${S}@tcp(db:3306)/k3s`,
    `https://${S}@git.example`,
  ].map((text) => [text, text, S]),
])('%s is removed from a log and from JSON, which stays JSON', (_, text, secret = '') => {
  fc.assert(
    fc.property(fc.string(), fc.string(), fc.constantFrom(' ', '\n'), (before, after, gap) => {
      const log = [before, text, after].join(gap);
      expect(redact(log)).not.toContain(secret);
      expect(JSON.parse(redact(JSON.stringify({ log, name: 'kept' }, null, 2)))).toEqual({
        log: expect.not.stringContaining(secret),
        name: 'kept',
      });
    }),
    { seed: 1, numRuns: 30 },
  );
});

test.each([
  [`said:\n${keyLines.slice(2).join('\n')}`, /^said:\n(\[redacted]\n)+-----END/],
  [`user:\n  token: ${S} # mine\n  name: a`, /^user:\n {2}token: \[redacted] # mine\n {2}name: a$/],
  [`\x1b[36mtoken\x1b[0m=${S}`, /^token=\[redacted]$/],
  [String.raw`{"password": "a\"b", "name": "c"}`, /^{"password": "\[redacted]", "name": "c"}$/],
])('%j keeps what stands around the secret, also when it is redacted twice', (text, expected) => {
  expect(redact(text)).toMatch(expected);
  expect(redact(redact(text))).toBe(redact(text));
});

test.each([
  'system:node:worker-1 create volumeattachments.storage.k8s.io leases.coordination.k8s.io',
  'failed to fetch token: serviceaccounts "csi-attacher" is forbidden',
  'failed to fetch token: Unauthorized',
  'automountServiceAccountToken: false',
  '--authentication-token-webhook=true --anonymous-auth=false --token-auth-file=/etc/tokens.csv',
  'secret="kube-system/cloud-config" "NomadTokenID": "an-accessor" ["--token", "--v=2"]',
  'docker-pullable://busybox:1.36@sha256:0123 https://[::1]:6443/ a bearer authentication',
])('what a diagnosis needs is kept: %s', (text) => expect(redact(text)).toBe(text));

test('what settings and the environment label as secret is removed without its label too', () => {
  holdSecretsIn('token: from-a-file-1\nexistingSecret: cloud-config\npassword: openstack\n');
  holdSecretsIn(JSON.stringify({ server: ['--token', 'from-a-flag-2', '--agent-token=from-a-flag-3'] }));
  holdSecretVariables({ NOMAD_TOKEN: ' from-the-shell\n', GITHUB_TOKEN: '', HOME: '/home/someone' });
  expect(redact('from-a-file-1 from-a-flag-2 from-a-flag-3 from-the-shell')).toMatch(/^(\[redacted] ?){4}$/);
  expect(redact('cloud-config openstack /home/someone')).toBe('cloud-config openstack /home/someone');
});

test('the search that tests use sees each kind of secret until it is redacted', () => {
  const { path: folder, write } = testFolder();
  const labelled = [`"SecretID": "${randomUUID()}"`, `Bearer ${S}`, `https://me:${S}@example.test`];
  const log = [key, base64(key), jwt, 'abc123.0123456789abcdef', ...labelled].join('\n');
  write('log', log);
  expect(leaksUnder(folder, [S])).toHaveLength(8);
  write('log', redact(log));
  expect(leaksUnder(folder, [S])).toEqual([]);
});

test('no free text of the results keeps a secret', () => {
  function filled(text) {
    const findings = [{ key: text, summary: text, facts: { seen: text }, fix: text }];
    const checks = [check('a/one', 'failed', { message: text, advice: [text], findings })];
    return { ...run('kind@1.34.3', checks, { settings: [text] }), notRun: text };
  }
  expect(withoutSecrets(filled(jwt))).toEqual(filled('[redacted]'));
});

test("a finding's key stays as a baseline knows it, whatever the environment holds", () => {
  holdSecretVariables({ OS_PASSWORD: 'openstack' });
  const keys = ['bootstrap-token: accepted', 'bootstrap-token: expired', 'refused: openstack-cloud-controller-manager'];
  const findings = [...keys, `join failed: --token=${S}`].map((one) => ({ key: one, summary: '' }));

  const [stored] = withoutSecrets(run('kind@1.34.3', [check('a/one', 'failed', { findings })])).checks;

  expect(stored?.findings?.map((one) => one.key)).toEqual([...keys, 'join failed: --token=[redacted]']);
});
