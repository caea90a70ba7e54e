import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { KubeletAnswer, Kubelets } from '../../checks/kubelets.ts';
import type { Scope } from '../../checks/scope.ts';
import { skip } from '../../checks/verdict.ts';
import { directOutcome, probedOutcome, relayedOutcome } from '../../diagnosis/kubelet-answers.ts';
import { limitMs } from '../../process/timeouts.ts';
import { askFromNode } from '../errand.ts';
import type { KubernetesSite } from '../site.ts';
import { Caller, isServed, type Reply } from '../caller.ts';
import { Furnisher } from './belongings.ts';
import { nextHeartbeats } from './heartbeats.ts';
import { observeKubelets } from './identities.ts';
import { waitUntilReady } from './readiness.ts';

const configzSchema = z.object({
  kubeletconfig: z.object({ authorization: z.object({ mode: z.string() }), readOnlyPort: z.number().default(0) }),
});

/** kubectl prompts when it has no credentials. A kubelet knows no passwords, so with these the request is anonymous. */
const NO_CREDENTIALS = ['--username=nobody', '--password=none'];

type Stranger = Parameters<Kubelets['askDirectly']>[1];
type Heard = Omit<KubeletAnswer, 'node'>;

export function kubelets(site: KubernetesSite, scope: Scope): Kubelets {
  const { api, machines } = site;
  const { borrowed } = site.connection;
  const nodes = site.connection.nodes.map(({ name }) => name);
  const administrator = new Caller(api, 'administrator');

  async function askByKubectl(node: string, server: string, caller: Stranger | undefined): Promise<Heard> {
    if (borrowed?.hasShell === false) {
      skip(
        "It calls on the kubelet from a pod, which takes seatrial's images: set `registry`, or give the hook `loadImages`.",
      );
    }
    const credentials =
      caller === 'account with no role'
        ? [`--token=${await new Furnisher(site, scope).tokenWithNoRole()}`]
        : caller
          ? NO_CREDENTIALS
          : [];
    const options = ['--kubeconfig=/dev/null', `--server=${server}`, '--insecure-skip-tls-verify', ...credentials];
    const result = await machines.exec(node, [
      'kubectl',
      'get',
      '--raw=/pods',
      `--request-timeout=${limitMs('kubelet')}ms`,
      ...options,
    ]);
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
    nextHeartbeats: (known) => nextHeartbeats(site, scope, known),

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
      const ask = (): Promise<Reply> =>
        feature === 'logs'
          ? administrator.send('GET', `${proxy}/containerLogs/${container}`)
          : administrator.send('POST', `${proxy}/exec/${container}?command=true&output=1`);
      const deadline = performance.now() + limitMs('kubelet');
      let reply = await ask();
      // A tunnel's agent may be connecting again.
      while (reply.status >= 500 && relayedOutcome(reply) === 'unreachable' && performance.now() < deadline) {
        await sleep(1000);
        reply = await ask();
      }
      if (reply.status === 401) {
        // It is the kubelet's only if the API server accepts our own credentials between two such answers.
        await api.core.readNode({ name: node });
        reply = await ask();
      }
      return { node, outcome: relayedOutcome(reply), message: reply.message };
    },

    askDirectly: askForPods,
    askReadOnlyPort: (node, port) => askForPods(node, undefined, port),
  };
}
