import { once } from 'node:events';
import { createServer } from 'node:http';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';

const CLIENT = new URL('../../../dist/harness/containers/images/registry-client.js', import.meta.url).href;

test('a registry gets the password of `docker login` as UTF-8', async () => {
  const auth = Buffer.from('tester:sésame€').toString('base64');
  const server = createServer(({ headers }, response) => {
    if (headers.authorization === `Basic ${auth}`) response.writeHead(200, { 'docker-content-digest': 'sha256:1' });
    else response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' });
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${server.address().port}`;

  // Docker's configuration is read once in a process, and other test files share this one.
  const { stdout } = await execa(process.execPath, ['--input-type=module'], {
    env: { DOCKER_AUTH_CONFIG: JSON.stringify({ auths: { [host]: { auth } } }) },
    input: `import { Repository } from '${CLIENT}'; console.log(await new Repository('${host}/team/node').digestOf('v1'));`,
  });

  expect(stdout).toBe('sha256:1');
});
