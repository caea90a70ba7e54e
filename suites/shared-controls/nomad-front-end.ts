import { Agent } from 'node:http';
import type { Connection } from '../../harness/sdk/connection.ts';
import type { Route } from '../../harness/sdk/control.ts';
import { FrontEnd, type Behaviour, type Forwarding } from './front-end.ts';

export interface NomadBehaviour extends Behaviour {
  /** Every request goes on with the management token, whichever it came with. */
  replacesTokens?: boolean;
}

export async function behindFrontEnd(connection: Connection, behaviour: NomadBehaviour): Promise<Route> {
  if (connection.platform !== 'nomad') throw new Error('This front end is for a Nomad cluster.');
  const { address, token } = connection;
  const agent = new Agent({ keepAlive: true });

  function forward(headers: NodeJS.Dict<string[]>): Forwarding {
    if (!behaviour.replacesTokens || headers['x-nomad-token']?.join() === token) return { headers, agent };
    front.count('replaced token');
    return { headers: { ...headers, 'x-nomad-token': [token] }, agent };
  }

  const front = await FrontEnd.start({ ...behaviour, upstream: address, forward });
  return {
    connection: { ...connection, address: front.address },
    describe: () => [front.describe()],
    async [Symbol.asyncDispose]() {
      await front[Symbol.asyncDispose]();
      agent.destroy();
    },
  };
}
