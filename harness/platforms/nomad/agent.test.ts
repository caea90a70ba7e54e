import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { bootstrap } from '../../distributions/nomad/start.ts';
import { Api } from './api.ts';
import { FakeAgent } from './samples/fake-agent.ts';
import { withDebugLog } from '../../process/debug-log.ts';
import { isDenial } from './request.ts';

const PAGE = '<html><body><h1>Permission denied</h1></body></html>';
const NODES = { method: 'GET', path: 'nodes' };

let agent, api;
beforeEach(async () => {
  agent = await FakeAgent.start();
  api = new Api({ address: agent.address, token: 'run-secret' });
});
afterEach(() => agent[Symbol.asyncDispose]());

test.each([
  [[429, 'Your IP is issuing too many concurrent connections']],
  [[502, PAGE]],
  [[500, 'No cluster leader']],
  [[500, 'rpc error: No path to node']],
  [[500, 'Internal Server Error']],
  ['cut'],
])('a write that meets %j is sent again, and logged without its token', async (failure) => {
  const failures = [failure];
  agent.intercept = () => failures.shift();
  const log = [];

  const answer = await withDebugLog(
    (entry) => log.push(entry),
    () => api.send({ method: 'PUT', path: 'namespace/team' }),
  );

  expect(answer).toMatchObject({ status: 200, resent: true });
  expect(log).toEqual([expect.stringMatching(/PUT \/v1\/namespace\/team.*again/), expect.stringContaining(': 200')]);
  expect(log.join()).not.toContain('run-secret');
});

test("Nomad's own error is not sent again, and is one line", async () => {
  agent.intercept = () => [500, '1 error occurred:\n\t* no such plugin\n\n'];
  expect(await api.send(NODES)).toEqual({
    status: 500,
    text: '1 error occurred: * no such plugin',
    resent: false,
    fromProxy: false,
  });
});

test.each([
  [[403, 'Permission denied'], true],
  [[403, 'ACL token not found'], true],
  [[500, 'rpc error: Permission denied'], true],
  [[403, PAGE], false],
  [[403, 'RBAC: access denied'], false],
  [[401, 'Permission denied'], false],
])("%j is Nomad's denial: %s", async (reply, denied) => {
  agent.intercept = () => reply;
  expect(isDenial(await api.send(NODES))).toBe(denied);
});

test.each([
  [[200, PAGE], /a web page \(200 OK\)/],
  [[404, PAGE], /^A proxy in front of Nomad answered GET \/v1\/job\/web: 404 .* web page/],
  [[302, '', { location: 'https://login.test/?state=1' }], /redirects to https:\/\/login\.test\/ /],
  [[200, 'welcome'], /^The answer to GET \/v1\/job\/web is not in the form that Nomad gives it\.$/],
])('%j is one sentence, and no sign that an object is absent', async (reply, words) => {
  agent.intercept = () => reply;
  const { message } = await api.exists('job/web').catch((error) => error);
  expect(message).toMatch(words);
  expect(message).not.toMatch(/[<\n]/);
});

test('a deletion whose answer is lost has succeeded, and one that is refused has not', async () => {
  agent.add('namespace/one');
  agent.add('namespace/two');
  agent.intercept = ({ line }, serve) => {
    if (line === 'DELETE namespace/two') return [500, 'it has jobs'];
    return agent.received.length === 1 ? serve() && 'cut' : undefined;
  };

  await api.remove('namespace/one');
  await expect(api.remove('namespace/two')).rejects.toThrow('it has jobs');
});

test('the first token outlives a lost answer', async () => {
  const replies = ['cut', [400, 'ACL bootstrap already done (reset index: 7)']];
  agent.intercept = () => replies.shift();

  await expect(bootstrap(api, 'chosen')).rejects.toThrow('Nomad did not answer');

  expect(await bootstrap(api, 'chosen')).toBe('chosen');
  expect(JSON.parse(agent.received[0].body)).toEqual({ BootstrapSecret: 'chosen' });
});

test('requests go through the proxy that the environment names', async () => {
  const tunnels = [];
  const proxy = createServer().on('connect', ({ url }, socket) => {
    tunnels.push(url);
    const onward = connect(Number(new URL(agent.address).port), '127.0.0.1');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(onward).pipe(socket);
    onTestFinished(() => [socket, onward].forEach((one) => one.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void (proxy.close(), vi.unstubAllEnvs()));
  vi.stubEnv('HTTP_PROXY', `http://127.0.0.1:${proxy.address().port}`);
  vi.stubEnv('NO_PROXY', 'other.test');

  const { status } = await new Api({ address: 'http://nomad.test:4646', token: '' }).send(NODES);

  expect({ status, tunnels }).toEqual({ status: 200, tunnels: ['nomad.test:4646'] });
});
