import type { Connection, KubernetesConnection, NomadConnection } from '../sdk/connection.ts';
import { NomadAgent, shownAddress } from '../platforms/nomad/agent.ts';
import { describeAnswer, isDenial } from '../platforms/nomad/request.ts';
import type { HealthProbe } from '../process/health-monitor.ts';

async function kubernetesProbe({ kubeconfig }: KubernetesConnection): Promise<HealthProbe> {
  const { Api, statusOf } = await import('../platforms/kubernetes/api.ts');
  const api = new Api(kubeconfig);
  const refused = (error: unknown): undefined => {
    if ((statusOf(error) ?? 500) >= 500) throw error;
  };
  return {
    of: `The API server at ${api.transport.server}`,
    // An object, and not the version: the answer has to come from etcd.
    look: () => api.read('/api/v1/namespaces/default').then(() => undefined, refused),
  };
}

function nomadProbe(connection: NomadConnection): HealthProbe {
  const agent = new NomadAgent(connection);
  return {
    of: `Nomad at ${shownAddress(connection.address)}`,
    async look() {
      // A dev agent that has died comes back empty, and then denies whatever a check tries.
      const hasOurToken = connection.capabilities.temporary && connection.token !== '';
      const request = { method: 'GET', path: hasOurToken ? 'acl/token/self' : 'status/leader' } as const;
      const answer = await agent.send(request);
      if (answer.status >= 500 && !isDenial(answer)) throw new Error(describeAnswer(request, answer));
      return hasOurToken && isDenial(answer) ? "Nomad's server has restarted and lost its state." : undefined;
    },
  };
}

/** Whether the cluster's API answers. A refusal is an answer too. */
export async function apiProbe(connection: Connection): Promise<HealthProbe> {
  return connection.platform === 'kubernetes' ? kubernetesProbe(connection) : nomadProbe(connection);
}
