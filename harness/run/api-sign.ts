import { z } from 'zod';
import type { Connection, KubernetesConnection, NomadConnection } from '../checks/connection.ts';
import { describeAnswer, isDenial, NomadAgent, shownAddress, type Answer } from '../checks/nomad-agent.ts';
import type { Sign } from '../engine/lookout.ts';

/** The nodes whose life only the API can vouch for. */
type Watched = () => string[];

const lost = (node: string, state: string): string => `The node ${node} has stopped: the cluster reports it ${state}.`;

async function firstOf(looks: Promise<string | undefined>[]): Promise<string | undefined> {
  return (await Promise.all(looks)).find((trouble) => trouble !== undefined);
}

async function kubernetesSign({ kubeconfig }: KubernetesConnection, watched: Watched): Promise<Sign> {
  const { Api, statusOf } = await import('../kubernetes/api.ts');
  const { core, transport } = new Api(kubeconfig);
  const refused = (error: unknown): undefined => {
    const status = statusOf(error);
    if (status === undefined || status >= 500) throw error;
  };
  const lookAt = (name: string): Promise<string | undefined> =>
    core.readNode({ name }).then(
      ({ status }) =>
        status?.conditions?.find(({ type }) => type === 'Ready')?.status === 'Unknown'
          ? lost(name, 'unreachable')
          : undefined,
      (error: unknown) => (statusOf(error) === 404 ? lost(name, 'deleted') : refused(error)),
    );
  return {
    of: `The API server at ${transport.server}`,
    // An object, and not the version: the answer has to come from etcd.
    look: () =>
      firstOf([core.readNamespace({ name: 'default' }).then(() => undefined, refused), ...watched().map(lookAt)]),
  };
}

const clientsSchema = z.array(z.object({ ID: z.string(), Status: z.string() }));

function nomadSign(connection: NomadConnection, watched: Watched): Sign {
  const agent = new NomadAgent(connection);
  async function ask(path: string, query?: Record<string, string>): Promise<Answer> {
    const request = { method: 'GET', path, query } as const;
    const answer = await agent.send(request);
    if (answer.status >= 500 && !isDenial(answer)) throw new Error(describeAnswer(request, answer));
    return answer;
  }
  async function lookAtServer(): Promise<string | undefined> {
    // A dev agent that has died comes back empty, and then denies whatever a check tries.
    const hasOurToken = !connection.borrowed && connection.token !== '';
    const answer = await ask(hasOurToken ? 'acl/token/self' : 'status/leader');
    return hasOurToken && isDenial(answer) ? "Nomad's server has restarted and lost its state." : undefined;
  }
  async function lookAt(name: string): Promise<string | undefined> {
    const id = connection.clientIds?.[name];
    const answer = id === undefined ? undefined : await ask('nodes', { prefix: id });
    if (answer?.status !== 200) return undefined;
    const state = clientsSchema.parse(JSON.parse(answer.text)).find(({ ID }) => ID === id)?.Status ?? 'deleted';
    return ['down', 'disconnected', 'deleted'].includes(state) ? lost(name, state) : undefined;
  }
  return {
    of: `Nomad at ${shownAddress(connection.address)}`,
    look: () => firstOf([lookAtServer(), ...watched().map(lookAt)]),
  };
}

/** Whether the cluster's API answers. A refusal is an answer too. */
export async function apiSign(connection: Connection, watched: Watched = () => []): Promise<Sign> {
  return connection.platform === 'kubernetes' ? kubernetesSign(connection, watched) : nomadSign(connection, watched);
}
