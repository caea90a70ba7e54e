import type { V1Node } from '@kubernetes/client-node';
import { z } from 'zod';
import type { KubeletAnswer, Kubelets } from '../../checks/kubelets.ts';
import { notYet, type Scope } from '../../checks/scope.ts';
import { skip } from '../../checks/verdict.ts';
import { directOutcome, probedOutcome, relayedOutcome } from '../../diagnosis/kubelet-answers.ts';
import { whyNotReady } from '../../diagnosis/kubelet-requests.ts';
import { RUN_LABEL } from '../api.ts';
import { askFromNode } from '../errand.ts';
import type { KubernetesSite } from '../site.ts';
import { Caller, isServed } from '../caller.ts';
import { observeKubelets } from './identities.ts';

const configzSchema = z.object({
  kubeletconfig: z.object({ authorization: z.object({ mode: z.string() }), readOnlyPort: z.number().default(0) }),
});

/** kubectl prompts when it has no credentials. A kubelet knows no passwords, so with these the request is anonymous. */
const NO_CREDENTIALS = ['--username=nobody', '--password=none'];

type Stranger = Parameters<Kubelets['askDirectly']>[1];
type Heard = Omit<KubeletAnswer, 'node'>;

function whatIsWrongWith(node: V1Node | undefined): string | undefined {
  if (!node) return 'is not registered';
  const ready = node.status?.conditions?.find(({ type }) => type === 'Ready');
  return ready?.status === 'True' ? undefined : `is not Ready (${ready?.message ?? 'no status'})`;
}

/** Not one that a check made up, or that its owner has cordoned to take it out of service. */
function isReal({ metadata, spec }: V1Node): boolean {
  return !spec?.unschedulable && metadata?.labels?.[RUN_LABEL] === undefined;
}

async function waitUntilReady(site: KubernetesSite, scope: Scope, nodes: string[]): Promise<void> {
  const { api, audit, machines, connection } = site;
  let ready: string[] = [];
  let seen = '';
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
      // Of a borrowed cluster, only nodes that were Ready were chosen. So all that it has count here.
      const expected = connection.borrowed ? items.filter(isReal).map(({ metadata }) => metadata?.name ?? '') : nodes;
      ready = expected.filter((node) => trouble(node) === undefined);
      const others = expected.filter((node) => !ready.includes(node));
      seen = others.map((node) => `${node} ${trouble(node)}`).join('; ');
      return others.length === 0 || notYet(seen);
    },
    {
      limit: 'nodeReady',
      intervalMs: 500,
      async diagnose() {
        const finding = whyNotReady((await audit?.entries()) ?? [], ready);
        if (finding) return [{ finding, certain: true }];
        // On a cluster of ours the host may be to blame.
        const unready = { key: 'node-not-ready', summary: 'Not every node is Ready.', facts: { seen } };
        return connection.borrowed ? [{ finding: unready, certain: false }] : [];
      },
    },
  );
}

export function kubelets(site: KubernetesSite, scope: Scope): Kubelets {
  const { api, machines } = site;
  const { borrowed } = site.connection;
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

  async function askByKubectl(node: string, server: string, caller: Stranger | undefined): Promise<Heard> {
    if (borrowed?.hasShell === false) {
      skip(
        "It calls on the kubelet from a pod, which takes seatrial's images: set `registry`, or give the hook `loadImages`.",
      );
    }
    const credentials =
      caller === 'account with no role' ? [`--token=${await tokenWithNoRole()}`] : caller ? NO_CREDENTIALS : [];
    const options = ['--kubeconfig=/dev/null', `--server=${server}`, '--insecure-skip-tls-verify', ...credentials];
    const result = await machines.exec(node, ['kubectl', 'get', '--raw=/pods', '--request-timeout=30s', ...options]);
    return { outcome: directOutcome(result), message: result.stderr.trim() };
  }

  async function askByPod(node: string, server: string, caller: Stranger | undefined): Promise<Heard> {
    const withToken = caller === 'account with no role';
    const result = await askFromNode(site, scope, { node, url: `${server}/pods`, withToken });
    const outcome = probedOutcome(result);
    const message = result.error ?? `${result.status} ${result.content}`;
    if (outcome === 'unreachable' && caller) skip(`A pod on ${node} cannot reach the kubelet at ${server}: ${message}`);
    return { outcome, message };
  }

  /** Each node asks its own kubelet, at the address that the rest of the cluster reaches it by. */
  async function askForPods(node: string, caller: Stranger | undefined, plainPort?: number): Promise<KubeletAnswer> {
    const { status } = await api.core.readNode({ name: node });
    const address = status?.addresses?.find(({ type }) => type === 'InternalIP')?.address ?? '127.0.0.1';
    const host = address.includes(':') ? `[${address}]` : address;
    const port = status?.daemonEndpoints?.kubeletEndpoint?.Port ?? 10250;
    const server = plainPort === undefined ? `https://${host}:${port}` : `http://${host}:${plainPort}`;
    const ask = borrowed && 'probe' in site.deployment.images ? askByPod : askByKubectl;
    const { outcome, message } = await ask(node, server, caller);
    return { node, outcome, message: outcome === 'served' ? `${server}/pods lists its pods` : message };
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

    askDirectly: askForPods,
    askReadOnlyPort: (node, port) => askForPods(node, undefined, port),
  };
}
