import { readFile } from 'node:fs/promises';
import type Dockerode from 'dockerode';
import { together } from '../process/command.ts';
import { fixturePath } from '../process/fixture-path.ts';
import { notYetAfter, waitFor } from '../process/waiting.ts';
import { callEngine } from './api.ts';
import { tryDocker, type EngineAddress } from './client.ts';
import { Container } from './container.ts';

const quickly = { limit: 'engineRequest' } as const;

const isNode = ({ name }: { name: string }): boolean => /-(control-plane|worker)\d*$/.test(name);

/** Loop devices belong to the machine, and outlive the container that attached them. */
export function detachLoopsScript(): Promise<string> {
  return readFile(fixturePath('images', 'detach-loops.sh'), 'utf8');
}

async function detachLoopDevices(address: EngineAddress, name: string, image: string): Promise<void> {
  const script = await detachLoopsScript();
  const container = new Container({ address }, name);
  await container.unpause(quickly.limit).catch(() => {});
  if ((await container.exec(['sh', '-c', script], quickly)).exitCode === 0) return;

  // The node has stopped. Its volumes are still there, for a new container of its image to look at.
  const options = ['--rm', '--privileged', '--network=none', `--volumes-from=${name}`, '--entrypoint=sh'];
  await tryDocker({ address }, ['run', `--name=${name}-loops`, ...options, image, '-c', script], quickly);
}

/**
 * Removes the containers, volumes and networks whose names start with `prefix`. It goes by name because kind cannot
 * label its nodes. It takes no signal, because it is what runs after one.
 */
export async function removeNamed(address: EngineAddress, prefix: string): Promise<void> {
  const call = <T>(what: string, request: (api: Dockerode) => Promise<T>): Promise<T> =>
    callEngine({ address }, what, request, quickly.limit);
  const isOurs = (name: string): boolean => name.startsWith(prefix);

  async function removeListed(): Promise<unknown> {
    const [listed, { Volumes }, networks] = await call('list containers, volumes and networks', (api) =>
      Promise.all([api.listContainers({ all: true }), api.listVolumes(), api.listNetworks()]),
    );
    const containers = listed.flatMap(({ Names, ImageID }) =>
      Names.map((name) => ({ name: name.replace(/^\//, ''), image: ImageID })).filter(({ name }) => isOurs(name)),
    );
    await Promise.all(containers.filter(isNode).map(({ name, image }) => detachLoopDevices(address, name, image)));
    const first = together(containers.map(({ name }) => new Container({ address }, name).remove()));
    await first.catch(() => {});
    // On Podman, kind gives a node's /var a random name, and the node's own name as a label.
    const namesOf = (objects: { Name: string; Labels?: object | null }[] | null): string[] =>
      (objects ?? [])
        .filter(({ Name, Labels }) => [Name, ...Object.keys(Labels ?? {})].some(isOurs))
        .map(({ Name }) => Name);
    return together([
      first,
      ...namesOf(Volumes).map((name) => call(`remove ${name}`, (api) => api.getVolume(name).remove())),
      ...namesOf(networks).map((name) => call(`remove ${name}`, (api) => api.getNetwork(name).remove())),
    ]).catch(notYetAfter);
  }

  // A container that was being created when its client was ended can appear late, and hold the network.
  await waitFor(`the removal of ${prefix}*`, removeListed, quickly);
}
