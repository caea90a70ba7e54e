import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { testFolder } from '../../../../scripts/test-folder.ts';
import { loopbackCertificate, writeKubeconfig } from '../../../../suites/shared-controls/kubernetes-front-end.ts';
import { withDebugLog } from '../../../process/debug-log.ts';
import { withTimeouts } from '../../../process/timeouts.ts';
import { Api } from '../api.ts';
import { RawClient } from '../access/raw-client.ts';
import { certificatesThroughPod } from './port-forward.ts';

const tls = await loopbackCertificate();
afterEach(() => vi.unstubAllEnvs());

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

const json = (status, body, headers) => (_, response) =>
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
const page = (status) => (_, response) =>
  response.writeHead(status, { 'content-type': 'text/html' }).end('<html><h1>Sign in</h1></html>');
const get = (api, as, path = '/') => new RawClient(api, as).send('GET', path);
const reset = (request) => request.socket.destroy();
const node = json(200, { metadata: { name: 'one' } });

/** Gives the answers in turn, and the last from then on. */
async function cluster(answers, { user = { token: 'sesame' }, plain = false, settings = () => ({}) } = {}) {
  const requests = [];
  const serve = (request, response) =>
    answers[Math.min(requests.push(request.headersDistinct), answers.length) - 1](request, response);
  const port = await listen(plain ? http.createServer(serve) : https.createServer(tls, serve));
  const server = `${plain ? 'http' : 'https'}://127.0.0.1:${port}`;
  const trust = plain ? {} : { 'certificate-authority-data': btoa(tls.cert) };
  const api = new Api(await writeKubeconfig(testFolder().path, { server, ...trust, ...settings(port) }, user));
  return { api, requests, port, read: () => api.read('/api/v1/nodes/one') };
}

function plugin(status = '{ token: `token-${runs}` }') {
  const { at, read } = testFolder();
  const script = `const fs = require('fs'); fs.appendFileSync(process.argv[1], 'x');
    const runs = fs.statSync(process.argv[1]).size; console.log(JSON.stringify({ status: ${status} }));`;
  return { exec: { command: process.execPath, args: ['-e', script, at('runs')] }, runs: () => read('runs').length };
}

test('a request that fails in transit is sent again', async () => {
  const cutOff = (request, response) =>
    response.writeHead(200, { 'content-length': 100 }).write('{"meta', () => request.socket.destroy());
  const etcd = json(500, { message: 'etcdserver: leader changed' });
  const { read, requests } = await cluster([page(502), reset, cutOff, etcd, node]);
  expect((await read()).metadata.name).toBe('one');
  expect(requests).toHaveLength(5);
});

test('it waits for as long as Retry-After asks', async () => {
  const { read } = await cluster([json(429, {}, { 'retry-after': '1' }), node]);
  const log = [];
  await withDebugLog((entry) => log.push(entry), read);
  expect(log).toEqual([
    expect.stringContaining('GET /api/v1/nodes/one: 429, sending it again in 1000 ms'),
    expect.stringContaining('GET /api/v1/nodes/one: 200'),
  ]);
});

test('a request that gets no answer is sent once more, and then names its limit', async () => {
  const { read, requests } = await cluster([() => {}]);
  await expect(withTimeouts({ request: 1000 }, read)).rejects.toThrow('no answer within 1 s (timeouts.request)');
  expect(requests).toHaveLength(2);
});

test.each([
  [json(403, { message: 'nodes "one" is forbidden' }), 'nodes "one" is forbidden.'],
  [json(500, { message: 'failed calling webhook' }), 'failed calling webhook.'],
  [page(200), 'a proxy or a login service answered with a web page (200 OK).'],
  [page(403), 'a proxy or a login service answered with a web page (403 Forbidden).'],
  [
    json(302, {}, { location: 'https://sso.test/login?state=secret' }),
    'a proxy or a login service redirects to https://sso.test/login (302 Found).',
  ],
])('an answer that is final is not asked for again, and is one sentence (%#)', async (answer, words) => {
  const { read, requests } = await cluster([answer]);
  await expect(read()).rejects.toMatchObject({ message: `The request GET /api/v1/nodes/one failed: ${words}` });
  expect(requests).toHaveLength(1);
});

test('a 401 with no body says whose credentials are refused', async () => {
  const { read } = await cluster([(_, response) => response.writeHead(401).end()]);
  await expect(read()).rejects.toThrow("failed: the kubeconfig's credentials are not accepted (401).");
});

test('a login page never passes for a request that was served', async () => {
  const { api } = await cluster([page(200)]);
  await expect(get(api, 'anonymous', '/api/v1/secrets')).rejects.toThrow('web page');
});

test('requests share one start of a plugin, and one more when its token is refused', async () => {
  const { exec, runs } = plugin();
  let valid = 'Bearer token-1';
  const check = (request, response) =>
    (request.headers.authorization === valid ? node : json(401, {}))(request, response);
  const { read } = await cluster([check], { user: { exec } });
  await Promise.all(Array.from({ length: 20 }, read));
  await read();
  expect(runs()).toBe(1);
  valid = 'Bearer token-2';
  await Promise.all(Array.from({ length: 20 }, read));
  expect(runs()).toBe(2);
});

test('a token that has expired is not sent again', async () => {
  const { exec } = plugin("{ token: `token-${runs}`, expirationTimestamp: '2001-01-01T00:00:00Z' }");
  const { read, requests } = await cluster([node], { user: { exec } });
  await read();
  await read();
  expect(requests.flatMap(({ authorization }) => authorization)).toEqual(['Bearer token-1', 'Bearer token-2']);
});

test.each([
  [
    { command: 'seatrial-no-such-plugin', installHint: 'Install it.' },
    'seatrial-no-such-plugin is not installed. Install it.',
  ],
  [{ command: 'sh', args: ['-c', 'echo log in first >&2; exit 1'] }, 'plugin sh failed: log in first.'],
  [{ command: 'echo', args: ['hunter2'] }, 'plugin echo printed no ExecCredential with a token or a certificate.'],
])('a plugin that gives no credential is named (%#)', async (exec, words) => {
  const { read } = await cluster([node], { user: { exec } });
  await expect(read()).rejects.toThrow(words);
});

test("a token's file is read again when the token is refused", async () => {
  const { write } = testFolder();
  const tokenFile = write('token', 'old\n');
  const rotate = (request, response) => {
    write('token', 'new\n');
    json(401, {})(request, response);
  };
  const { read, requests } = await cluster([rotate, node], { user: { tokenFile } });
  await read();
  expect(requests.flatMap(({ authorization }) => authorization)).toEqual(['Bearer old', 'Bearer new']);
});

test("the kubeconfig's `as` goes with the administrator's requests, and with no probe's", async () => {
  const user = {
    token: 't',
    as: 'ops',
    'as-uid': '7',
    'as-groups': ['a', 'b'],
    'as-user-extra': { 'acme.test/why': ['x'] },
  };
  const { api, read, requests } = await cluster([node], { user });
  await read();
  await get(api, { impersonate: { user: 'system:node:one', groups: ['system:nodes'] } });
  await get(api, 'anonymous');
  await get(api, { token: 'theirs' });
  const identities = requests.map((headers) =>
    Object.fromEntries(Object.entries(headers).filter(([name]) => /^(impersonate|authorization)/.test(name))),
  );
  expect(identities).toEqual([
    {
      authorization: ['Bearer t'],
      'impersonate-user': ['ops'],
      'impersonate-uid': ['7'],
      'impersonate-group': ['a', 'b'],
      'impersonate-extra-acme.test%2fwhy': ['x'],
    },
    { authorization: ['Bearer t'], 'impersonate-user': ['system:node:one'], 'impersonate-group': ['system:nodes'] },
    {},
    { authorization: ['Bearer theirs'] },
  ]);
});

test("a probe's own 401 is its answer", async () => {
  const { api, requests } = await cluster([json(401, { message: 'Unauthorized' })]);
  expect(await get(api, 'anonymous')).toMatchObject({ status: 401, message: 'Unauthorized' });
  expect(requests).toHaveLength(1);
});

test('an http:// address works as with kubectl proxy, and gets no credentials', async () => {
  const { api, read, requests } = await cluster([node], { plain: true });
  await read();
  await get(api, 'administrator');
  expect(requests.map(({ authorization }) => authorization)).toEqual([undefined, undefined]);
});

test("a path in the server's address stands before every request", async () => {
  const echo = (request, response) => json(200, { metadata: { name: request.url } })(request, response);
  const { read } = await cluster([echo], {
    settings: (port) => ({ server: `https://127.0.0.1:${port}/k8s/clusters/c-1/` }),
  });
  expect((await read()).metadata.name).toBe('/k8s/clusters/c-1/api/v1/nodes/one');
});

test.each(['HTTPS_PROXY', 'proxy-url'])('%s leads every request through the proxy', async (setting) => {
  const tunnels = [];
  const proxy = http.createServer().on('connect', ({ url }, socket) => {
    tunnels.push(url);
    const onward = connect(Number(url.split(':')[1]), '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    socket
      .on('error', () => {})
      .pipe(onward.on('error', () => {}))
      .pipe(socket);
  });
  const address = `http://127.0.0.1:${await listen(proxy)}`;
  vi.stubEnv('HTTPS_PROXY', setting === 'HTTPS_PROXY' ? address : 'http://127.0.0.1:1');
  const { api, read, port } = await cluster([node], {
    settings: (to) => ({
      server: `https://cluster.test:${to}`,
      'certificate-authority-data': undefined,
      'insecure-skip-tls-verify': true,
      'proxy-url': setting === 'proxy-url' ? address : undefined,
    }),
  });
  await read();
  expect((await get(api, 'anonymous')).status).toBe(200);
  expect(new Set(tunnels)).toEqual(new Set([`cluster.test:${port}`]));
});

test('a server whose certificate is not trusted gets no request', async () => {
  const { read, requests } = await cluster([node], { settings: () => ({ 'certificate-authority-data': undefined }) });
  await expect(read()).rejects.toThrow(/^Could not reach https:\S+ for GET \S+ self.signed certificate/);
  expect(requests).toEqual([]);
});

test("a port-forward goes as the kubeconfig's user, is sent again after a 503, and returns a refusal", async () => {
  const user = { token: 'sesame', as: 'admin', 'as-groups': ['owners'] };
  const { api, requests } = await cluster([page(503), page(403)], { user });

  const seen = await certificatesThroughPod(api.transport, { namespace: 'kube-system', name: 'proxy' }, 10_250);

  expect(seen).toEqual({ error: 'Unexpected server response: 403' });
  const sent = { authorization: ['Bearer sesame'], 'impersonate-group': ['owners'], upgrade: ['websocket'] };
  expect(requests).toMatchObject([sent, sent]);
});
