import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { chooseContext } from './kubeconfig.ts';

const root = mkdtempSync(join(tmpdir(), 'seatrial-test-'));
afterAll(() => rmSync(root, { recursive: true }));

function file(name, content) {
  const path = join(root, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : stringify(content));
  return path;
}

const one = file('one/config', {
  'current-context': 'a',
  clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1', 'certificate-authority': 'ca.crt' } }],
  contexts: [{ name: 'a', context: { cluster: 'c', user: 'plugin' } }],
  users: null,
});
file('two/token', 'sesame\n');
const two = file('two/config', {
  'current-context': 'b',
  clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:2' } }],
  contexts: [{ name: 'b', context: { cluster: 'c', user: 'file', namespace: 'mine' } }],
  users: [
    { name: 'plugin', user: { exec: { apiVersion: 'client.authentication.k8s.io/v1', command: './login' } } },
    { name: 'file', user: { tokenFile: 'token' } },
  ],
});

test('the first file that has a name decides, and paths go by the file that holds them', async () => {
  const { name, server, document } = await chooseContext([one, join(root, 'absent'), two], undefined);
  expect([name, server]).toEqual(['a', 'https://127.0.0.1:1']);
  expect(document.clusters[0].cluster['certificate-authority']).toBe(join(root, 'one/ca.crt'));
  const { command, env } = document.users[0].user.exec;
  expect(command).toBe(join(root, 'two/login'));
  expect(JSON.parse(env[0].value)).toMatchObject({ kind: 'ExecCredential', spec: { interactive: false } });
});

test('only the chosen context is copied', async () => {
  const { document } = await chooseContext([one, two], 'b');
  expect(document.users).toMatchObject([{ user: { token: 'sesame' } }]);
  expect(document.contexts).toMatchObject([{ context: { namespace: 'mine' } }]);
});

test('an unknown context is told the known ones', async () => {
  await expect(chooseContext([one, two], 'x')).rejects.toThrow('no context "x". It has: a, b.');
});

test('a broken file is named, and not quoted', async () => {
  const broken = file('broken', 'users:\n  - token: hunter2\n bad: [');
  const error = await chooseContext([broken], undefined).catch((thrown) => thrown);
  expect(error.message).toContain(broken);
  expect(error.message).not.toContain('hunter2');
});
