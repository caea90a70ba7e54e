import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { removeNamed } from './removal.ts';

test("a volume that kind has labelled with a node's name goes, and nobody else's", async () => {
  const Volumes = [
    { Name: 'seatrial-1-shared' },
    { Name: '4f1c', Labels: { 'seatrial-1-worker': 'true' } },
    { Name: '9a0b', Labels: { 'kind-worker': 'true' } },
    { Name: 'data', Labels: null },
  ];
  const removed = [];
  const engine = createServer(({ method, url }, response) => {
    if (method === 'DELETE') removed.push(url);
    response.writeHead(method === 'DELETE' ? 204 : 200).end(JSON.stringify(url === '/volumes' ? { Volumes } : []));
  });
  onTestFinished(() => void engine.close());
  await once(engine.listen(0, '127.0.0.1'), 'listening');

  await removeNamed({ host: `tcp://127.0.0.1:${engine.address().port}`, client: 'podman', env: {} }, 'seatrial-1-');

  expect(new Set(removed)).toEqual(new Set(['/volumes/4f1c', '/volumes/seatrial-1-shared']));
});
