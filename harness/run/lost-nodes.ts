import type { V1Node } from '@kubernetes/client-node';
import { z } from 'zod';
import { areaOf } from '../sdk/check.ts';
import type { Connection, KubernetesConnection, NomadConnection } from '../sdk/connection.ts';
import { inOrderOfUse } from '../sdk/nodes.ts';
import { isLeaving } from '../platforms/kubernetes/node-kinds.ts';
import { NomadAgent } from '../platforms/nomad/agent.ts';
import type { CheckResult } from '../report/results.ts';

/** What has become of a node since the run chose it. Undefined while it is in service, or if that cannot be read. */
type NodeLossReader = (node: string) => Promise<string | undefined>;

async function onKubernetes({ kubeconfig }: KubernetesConnection): Promise<NodeLossReader> {
  const { Api, statusOf } = await import('../platforms/kubernetes/api.ts');
  const api = new Api(kubeconfig);
  return (name) =>
    api.read<V1Node>(`/api/v1/nodes/${name}`).then(
      (node) => {
        if (node.status?.conditions?.find(({ type }) => type === 'Ready')?.status === 'Unknown') return 'unreachable';
        return isLeaving(node) || node.spec?.unschedulable ? 'being drained' : undefined;
      },
      (error: unknown) => (statusOf(error) === 404 ? 'deleted' : undefined),
    );
}

const clientsSchema = z.array(z.object({ ID: z.string(), Status: z.string(), Drain: z.boolean().optional() }));

function onNomad(connection: NomadConnection): NodeLossReader {
  const agent = new NomadAgent(connection);
  return async (name) => {
    const id = connection.clientIds?.[name];
    if (id === undefined) return undefined;
    const answer = await agent.send({ method: 'GET', path: 'nodes', query: { prefix: id } });
    if (answer.status !== 200) return undefined;
    const { Status = 'deleted', Drain } =
      clientsSchema.parse(JSON.parse(answer.text)).find(({ ID }) => ID === id) ?? {};
    if (['down', 'disconnected', 'deleted'].includes(Status)) return Status;
    return Drain ? 'being drained' : undefined;
  };
}

export async function nodeLossReader(connection: Connection): Promise<NodeLossReader> {
  return connection.platform === 'kubernetes' ? onKubernetes(connection) : onNomad(connection);
}

/** Their findings are answers of the API, which a node's loss changes only for that node. */
const AREAS_OF_ACCESS = ['node-auth', 'cloud', 'acl'];

/** Whether a node may have had a part in a result: workloads run on two of them, and any other is named where it counts. */
export function involves({ id, message, findings }: CheckResult, node: string, { nodes }: Connection): boolean {
  if (message.split(/[^\w.-]|\.(?!\w)/).includes(node)) return true;
  if (findings && AREAS_OF_ACCESS.includes(areaOf(id))) return false;
  return Object.values(inOrderOfUse(nodes)).includes(node);
}
