import { afterEach, expect, it, vi } from 'vitest';
import { engineLocations, findEngine, isLocal } from './discovery.ts';

const machine = { env: {}, home: '/home/me', contextHost: 'unix:///context.sock', podmanMachine: undefined };

afterEach(() => vi.unstubAllEnvs());

it("looks at Docker's context, then Docker's sockets, then Podman's", () => {
  const found = engineLocations({ ...machine, env: { XDG_RUNTIME_DIR: '/run/me' }, podmanMachine: '/vm.sock' });
  expect(found.map(({ host }) => host.replace('unix://', ''))).toEqual([
    '/context.sock',
    '/var/run/docker.sock',
    '/home/me/.docker/run/docker.sock',
    '/home/me/.docker/desktop/docker.sock',
    '/run/me/docker.sock',
    '/run/me/podman/podman.sock',
    '/run/podman/podman.sock',
    '/vm.sock',
  ]);
});

it('lets nothing stand in for an engine that the user named', () => {
  expect(engineLocations({ ...machine, env: { DOCKER_HOST: 'unix:///mine', DOCKER_CONTEXT: 'other' } })).toEqual([
    { host: 'unix:///mine', source: 'DOCKER_HOST', named: true },
  ]);
  expect(engineLocations({ ...machine, env: { DOCKER_CONTEXT: 'other' } })).toEqual([
    { host: 'unix:///context.sock', source: 'DOCKER_CONTEXT', named: true },
  ]);
  expect(() => engineLocations({ ...machine, contextHost: undefined, env: { DOCKER_CONTEXT: 'typo' } })).toThrow(
    '"typo"',
  );
});

it('reports a dead DOCKER_HOST', async () => {
  vi.stubEnv('DOCKER_HOST', `unix://${import.meta.dirname}/missing.sock`);
  await expect(findEngine()).rejects.toThrow(/missing\.sock \(DOCKER_HOST\) cannot be used/);
});

it.each([
  ['unix:///var/run/docker.sock', true],
  ['tcp://127.0.0.1:2375', true],
  ['tcp://localhost.example:2375', false],
  ['ssh://builder.example', false],
])('%s is local: %s', (host, local) => {
  expect(isLocal(host)).toBe(local);
});
