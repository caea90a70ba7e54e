import { expect, test } from 'vitest';
import { testFolder } from '../../../scripts/test-folder.ts';
import { stringify } from 'yaml';
import { chooseContext } from './kubeconfig.ts';

const { at, write } = testFolder();
const file = (name, content) => write(name, typeof content === 'string' ? content : stringify(content));

file('one/ca.crt', '');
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

test('the first file that has a name decides, and paths go by the file that holds them', () => {
  const { name, server, document } = chooseContext([one, two], 'a');
  expect([name, server]).toEqual(['a', 'https://127.0.0.1:1']);
  expect(document.clusters[0].cluster['certificate-authority']).toBe(at('one/ca.crt'));
  const { command, env } = document.users[0].user.exec;
  expect(command).toBe(at('two/login'));
  expect(JSON.parse(env[0].value)).toMatchObject({ kind: 'ExecCredential', spec: { interactive: false } });
});

test('only the chosen context is copied', () => {
  const { document } = chooseContext([one, two], 'b');
  expect(document.users).toMatchObject([{ user: { tokenFile: at('two/token') } }]);
  expect(document.contexts).toMatchObject([{ context: { namespace: 'mine' } }]);
});

test('an unknown context is told the known ones', () => {
  expect(() => chooseContext([one, two], 'x')).toThrow('no context "x". It has: a, b.');
});

test('a broken file is named, and not quoted', () => {
  const broken = file('broken', 'users:\n  - token: hunter2\n bad: [');
  expect(() => chooseContext([broken], 'a')).toThrow(broken);
  expect(() => chooseContext([broken], 'a')).not.toThrow('hunter2');
});

test.each(['tokenFile', 'client-key'])('a %s that is not there is a mistake in its kubeconfig', (key) => {
  const lacking = file('three/config', { users: [{ name: 'file', user: { [key]: 'absent' } }] });
  expect(() => chooseContext([lacking, two], 'b')).toThrow(`${lacking}: ${key}: There is no file`);
});
