import { Agent } from 'node:https';
import { KubeConfig, type RequestContext } from '@kubernetes/client-node';

/** Longer than the API server's own limit for a request, so that its answer comes first. */
const REQUEST_LIMIT_MS = 70_000;

/** The client makes a TLS handshake for every request, and waits for ever. This one keeps its connections, and gives up. */
export class ReusingKubeConfig extends KubeConfig {
  readonly #agents = new Map<string, Agent>();

  override async applySecurityAuthentication(context: RequestContext): Promise<void> {
    await super.applySecurityAuthentication(context);
    context.setSignal(AbortSignal.timeout(REQUEST_LIMIT_MS));
    const fresh = context.getAgent();
    if (!(fresh instanceof Agent)) return;
    // An exec plugin may hand out a new certificate.
    const identity = String(fresh.options.cert);
    const agent = this.#agents.get(identity) ?? new Agent({ ...fresh.options, keepAlive: true, timeout: 20_000 });
    this.#agents.set(identity, agent);
    context.setAgent(agent);
  }
}
