import { readFile } from 'node:fs/promises';
import { docker, dockerLines, tryDocker, type EngineAddress } from './client.ts';
import { messageOf } from '../process/errors.ts';
import { fixturePath } from '../process/fixture-path.ts';
import { notYet, notYetIf, waitFor } from '../process/waiting.ts';

const quickly = { limit: 'engineRequest' } as const;

const isNode = (container: string): boolean => /-(control-plane|worker\d*)$/.test(container);

/** Loop devices belong to the machine, and outlive the container that attached them. */
async function detachLoopDevices(address: EngineAddress, container: string): Promise<void> {
  const script = await readFile(fixturePath('images', 'detach-loops.sh'), 'utf8');
  await tryDocker({ address }, ['unpause', container], quickly);
  if ((await tryDocker({ address }, ['exec', container, 'sh', '-c', script], quickly)).exitCode === 0) return;

  // The node has stopped. Its volumes are still there, for a new container of its image to look at.
  const image = (await tryDocker({ address }, ['inspect', '--format', '{{.Image}}', container], quickly)).stdout.trim();
  if (image === '') return;
  const options = ['--rm', '--privileged', '--network=none', `--volumes-from=${container}`, '--entrypoint=sh'];
  await tryDocker({ address }, ['run', `--name=${container}-loops`, ...options, image, '-c', script], quickly);
}

/**
 * Removes the containers, volumes and networks whose names start with `prefix`. It goes by name because kind cannot
 * label its nodes. It takes no signal, because it is what runs after one.
 */
export async function removeNamed(address: EngineAddress, prefix: string): Promise<void> {
  const engine = { address };
  const list = async (command: string[], field: string): Promise<string[]> =>
    (await dockerLines(engine, [...command, '--format', `{{.${field}}}`], quickly)).filter((name) =>
      name.startsWith(prefix),
    );
  const remove = async (command: string[], names: string[]): Promise<string | undefined> =>
    names.length === 0 ? undefined : docker(engine, [...command, ...names], quickly).then(() => undefined, messageOf);

  async function removeListed(): Promise<string | undefined> {
    const [containers, volumes, networks] = await Promise.all([
      list(['ps', '--all'], 'Names'),
      list(['volume', 'ls'], 'Name'),
      list(['network', 'ls'], 'Name'),
    ]);
    await Promise.all(containers.filter(isNode).map((container) => detachLoopDevices(address, container)));
    const problem = await remove(['rm', '--force', '--volumes'], containers);
    const later = await Promise.all([remove(['volume', 'rm'], volumes), remove(['network', 'rm'], networks)]);
    return problem ?? later.find((each) => each !== undefined);
  }

  // A container that was being created when its client was ended can appear late, and hold the network.
  await waitFor(
    `the removal of ${prefix}*`,
    () =>
      removeListed().then(notYetIf, (error: unknown) => {
        // Ctrl-C still reaches a command in the moment before it leaves our process group.
        if (messageOf(error).includes('killed with SIGINT')) return notYet(messageOf(error));
        throw error;
      }),
    { limit: 'engineRequest' },
  );
}
