import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Repository } from './registry-client.ts';

test('a registry gets the password of `docker login` as UTF-8', async () => {
  const auth = Buffer.from('tester:sésame€').toString('base64');
  const server = createServer(({ headers }, response) => {
    if (headers.authorization === `Basic ${auth}`) response.writeHead(200, { 'docker-content-digest': 'sha256:1' });
    else response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' });
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  vi.stubEnv('DOCKER_AUTH_CONFIG', JSON.stringify({ auths: { [host]: { auth } } }));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close();
  });

  expect(await new Repository(`${host}/team/node`).digestOf('v1')).toBe('sha256:1');
});
