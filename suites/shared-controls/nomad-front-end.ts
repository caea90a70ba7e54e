import { Agent } from 'node:http';
import type { Fixtures, Route } from '../../harness/sdk/index.ts';
import { FrontEnd, type Behaviour, type Forwarding } from './front-end.ts';

export interface NomadBehaviour extends Behaviour {
  /** Every request goes on with the management token, whichever it came with. */
  replacesTokens?: boolean;
}

export async function behindNomadFrontEnd({ nomad }: Fixtures, behaviour: NomadBehaviour): Promise<Route> {
  const { address, token } = nomad.config;
  const agent = new Agent({ keepAlive: true });

  function forward(headers: NodeJS.Dict<string[]>): Forwarding {
    if (!behaviour.replacesTokens || headers['x-nomad-token']?.join() === token) return { headers, agent };
    front.count('replaced token');
    return { headers: { ...headers, 'x-nomad-token': [token] }, agent };
  }

  const front = await FrontEnd.start({ ...behaviour, upstream: address, forward });
  return {
    connection: { address: front.address },
    describe: () => [front.describe()],
    async close() {
      await front[Symbol.asyncDispose]();
      agent.destroy();
    },
  };
}
