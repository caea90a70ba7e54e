import type { V1Node } from '@kubernetes/client-node';
import { z } from 'zod';
import type { KubeletAnswer, Kubelets } from '../../checks/kubelets.ts';
import { notYet, type Scope } from '../../checks/scope.ts';
import { directOutcome, relayedOutcome } from '../../diagnosis/kubelet-answers.ts';
import { whyNotReady } from '../../diagnosis/kubelet-requests.ts';
import type { KubernetesSite } from '../site.ts';
import { Caller, isServed } from './caller.ts';
import { observeKubelets } from './identities.ts';

const configzSchema = z.object({
  kubeletconfig: z.object({ authorization: z.object({ mode: z.string() }), readOnlyPort: z.number().default(0) }),
});

/** kubectl prompts when it has no credentials. A kubelet knows no passwords, so with these the request is anonymous. */
const NO_CREDENTIALS = ['--username=nobody', '--password=none'];

function whatIsWrongWith(node: V1Node | undefined): string | undefined {
  if (!node) return 'is not registered';
  const ready = node.status?.conditions?.find(({ type }) => type === 'Ready');
  return ready?.status === 'True' ? undefined : `is not Ready (${ready?.message ?? 'no status'})`;
}

async function waitUntilReady(site: KubernetesSite, scope: Scope, nodes: string[]): Promise<void> {
  const { api, audit, machines } = site;
  let ready: string[] = [];
  scope.keep('nodes.json', async () => (await api.core.listNode()).items);
  scope.keep('refused.json', async () =>
    (await audit?.entries())?.filter((entry) => [401, 403].includes(entry.responseStatus?.code ?? 0)).slice(-100),
  );
  for (const node of nodes) scope.keep(`kubelet-${node}.log`, () => machines.agentLog(node));
  await scope.until(
    'every node to be Ready',
    async () => {
      const { items } = await api.core.listNode();
      const trouble = (node: string): string | undefined =>
        whatIsWrongWith(items.find(({ metadata }) => metadata?.name === node));
      ready = nodes.filter((node) => trouble(node) === undefined);
      const others = nodes.filter((node) => !ready.includes(node));
      return others.length === 0 || notYet(others.map((node) => `${node} ${trouble(node)}`).join('; '));
    },
    {
      limitMs: 20_000,
      intervalMs: 500,
      async diagnose() {
        const finding = whyNotReady((await audit?.entries()) ?? [], ready);
        return finding ? [{ finding, certain: true }] : [];
      },
    },
  );
}

export function kubelets(site: KubernetesSite, scope: Scope): Kubelets {
  const { api, machines } = site;
  const nodes = site.connection.nodes.map(({ name }) => name);
  const administrator = new Caller(api, 'administrator');

  async function tokenWithNoRole(): Promise<string> {
    const metadata = { name: scope.nextName(), namespace: site.namespace };
    const account = await api.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata });
    scope.defer(() => api.remove(account));
    const body = { spec: { audiences: [], expirationSeconds: 600 } };
    const token = (await api.core.createNamespacedServiceAccountToken({ ...metadata, body })).status?.token;
    if (token === undefined) throw new Error('The API server issued no token for a new service account.');
    return token;
  }

  /** Each node asks its own kubelet, at the address that the rest of the cluster reaches it by. */
  async function askForPods(node: string, flags: string[], plainPort?: number): Promise<KubeletAnswer> {
    const { status } = await api.core.readNode({ name: node });
    const address = status?.addresses?.find(({ type }) => type === 'InternalIP')?.address ?? '127.0.0.1';
    const host = address.includes(':') ? `[${address}]` : address;
    const port = status?.daemonEndpoints?.kubeletEndpoint?.Port ?? 10250;
    const server = plainPort === undefined ? `https://${host}:${port}` : `http://${host}:${plainPort}`;
    const options = ['--kubeconfig=/dev/null', `--server=${server}`, '--insecure-skip-tls-verify', ...flags];
    const result = await machines.exec(node, ['kubectl', 'get', '--raw=/pods', '--request-timeout=30s', ...options]);
    const outcome = directOutcome(result);
    return { node, outcome, message: outcome === 'served' ? `${server}/pods lists its pods` : result.stderr.trim() };
  }

  return {
    nodes,
    ready: () => waitUntilReady(site, scope, nodes),
    identities: () => observeKubelets(site, scope),

    async settings(node) {
      const reply = await administrator.send('GET', `/api/v1/nodes/${node}/proxy/configz`);
      if (!isServed(reply)) return undefined;
      scope.keep(`configz-${node}.json`, () => reply.body);
      const { authorization, readOnlyPort } = configzSchema.parse(JSON.parse(reply.body)).kubeletconfig;
      return { authorizationMode: authorization.mode, readOnlyPort };
    },

    async askThroughApiServer(node, feature) {
      const proxy = `/api/v1/nodes/${node}/proxy`;
      const container = `${site.namespace}/${scope.name}/none`;
      const reply = await (feature === 'logs'
        ? administrator.send('GET', `${proxy}/containerLogs/${container}`)
        : administrator.send('POST', `${proxy}/exec/${container}?command=true&output=1`));
      return { node, outcome: relayedOutcome(reply), message: reply.message };
    },

    askDirectly: async (node, caller) =>
      askForPods(node, caller === 'anonymous' ? NO_CREDENTIALS : [`--token=${await tokenWithNoRole()}`]),

    askReadOnlyPort: (node, port) => askForPods(node, [], port),
  };
}
