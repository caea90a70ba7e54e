import { describeAnswer, isDenial, skip, type Fixtures, type Volume } from '../../../harness/sdk/index.ts';

/**
 * `nomad volume detach`. A client that is gone releases nothing, and the servers look for its claims only every five
 * minutes. The answer is no verdict: they go on trying, and the wait for the release names what holds it up.
 */
export async function detachFromClient({ nomad }: Fixtures, volume: Volume, clientId: string): Promise<void> {
  const request = { method: 'DELETE', path: `volume/csi/${volume.name}/detach`, query: { node: clientId } } as const;
  const answer = await nomad.send(request);
  if (isDenial(answer)) skip(`The token may not detach a volume: ${describeAnswer(request, answer)}`);
}
