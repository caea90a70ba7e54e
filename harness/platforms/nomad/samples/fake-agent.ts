import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import type { Machines } from '../../../sdk/connection.ts';
import type { Deployment } from '../../../sdk/deployment.ts';
import { openCluster, type NomadCluster } from '../cluster.ts';

export interface Received {
  /** `GET job/web`. */
  line: string;
  query: URLSearchParams;
  token: string | undefined;
  secrets: string | undefined;
  body: string;
}

/** `cut` closes the connection without an answer. */
export type Reply = [status: number, body: unknown, headers?: Record<string, string>] | 'cut';

const jobSchema = z.object({ Job: z.looseObject({ ID: z.string() }) });
const LISTS: Record<string, string> = {
  jobs: 'job/',
  'volumes csi': 'volume/csi/',
  'volumes host': 'volume/host/',
  'acl/tokens': 'acl/token/',
  'acl/policies': 'acl/policy/',
  namespaces: 'namespace/',
  nodes: 'node/',
};
const noMachine = (): Promise<never> => Promise.reject(new Error('The fake agent has no machines.'));
const machines: Machines = {
  exec: noMachine,
  restartAgent: noMachine,
  addNode: noMachine,
  removeAddedNodes: noMachine,
  prepareRejoin: noMachine,
  rejoinNode: noMachine,
  rotateCertificates: noMachine,
  rebootNode: noMachine,
  stopNode: noMachine,
  resumeNode: noMachine,
  agentLog: noMachine,
};

/** For unit tests: stores, lists and deletes objects as Nomad's API does, and schedules nothing. */
export class FakeAgent implements AsyncDisposable {
  static async start(): Promise<FakeAgent> {
    const agent = new FakeAgent();
    await once(agent.#server.listen(0, '127.0.0.1'), 'listening');
    return agent;
  }

  /** By their paths below /v1. */
  readonly objects = new Map<string, object>([
    ['node/n1', { ID: 'n1', Name: 'worker', Datacenter: 'dc1', Status: 'ready', SchedulingEligibility: 'eligible' }],
  ]);
  readonly received: Received[] = [];
  /** The leader's clock is far from ours. */
  readonly now = (): number => (1e12 + performance.now()) * 1e6;
  /** Answers in the agent's place. `serve` lets the request take effect. */
  intercept: (request: Received, serve: () => Reply) => Reply | undefined = () => undefined;

  readonly #server = createServer((request, response) => {
    void text(request).then((body) => {
      const { pathname, searchParams: query } = new URL(request.url ?? '', this.address);
      const line = `${request.method} ${pathname.replace('/v1/', '')}`;
      const [token, secrets] = ['x-nomad-token', 'x-nomad-csi-secrets'].map(
        (name) => request.headersDistinct[name]?.[0],
      );
      const received = { line, query, token, secrets, body };
      this.received.push(received);
      const reply = this.intercept(received, () => this.#serve(received)) ?? this.#serve(received);
      if (reply === 'cut') return void response.destroy();
      const [status, content, headers] = reply;
      response.writeHead(status, headers).end(typeof content === 'string' ? content : JSON.stringify(content));
    });
  });

  get address(): string {
    const bound = this.#server.address();
    return `http://127.0.0.1:${typeof bound === 'object' ? bound?.port : ''}`;
  }

  /** Adds an object that is named like the end of its path. */
  add(path: string, fields: object = {}): void {
    const name = path.split('/').at(-1);
    this.objects.set(path, { ID: name, Name: name, ExternalID: 'x', PluginID: 'theirs', ...fields });
  }

  /** The agent, as a run of this name sees a cluster that seatrial did not start. */
  cluster(run: string, deployment: Deployment): NomadCluster {
    const connection = {
      platform: 'nomad' as const,
      version: '1.11.3',
      nodes: [{ name: 'worker', role: 'worker' as const }],
      sharedDirectory: `/state/${run}`,
      run,
      capabilities: {
        exec: false,
        auditLog: false,
        disposable: true,
        sharedDirectory: false,
        exclusive: false,
        temporary: false,
        secondClient: false,
      },
      address: this.address,
      token: 'run-secret',
    };
    return openCluster({ connection, machines, deployment });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#server.close().closeAllConnections();
    await once(this.#server, 'close');
  }

  #serve({ line, query, body }: Received): Reply {
    const [method, path = ''] = line.split(' ');
    if (line === 'PUT jobs') {
      const { Job } = jobSchema.parse(JSON.parse(body));
      this.objects.set(`job/${Job.ID}`, { ...Job, SubmitTime: this.now() });
    } else if (method === 'PUT') {
      if (!path.startsWith('client/')) this.add(path.replace(/\/create$/, ''));
    } else if (method === 'DELETE') {
      const onlyStops = path.startsWith('job/') && !query.has('purge');
      if (onlyStops) Object.assign(this.objects.get(path) ?? {}, { Stop: true });
      else if (!this.objects.delete(path.replace(/\/delete$/, ''))) return [500, 'not found'];
    } else {
      const start = LISTS[`${path} ${query.get('type') ?? ''}`.trim()];
      if (start) return [200, [...this.objects].flatMap(([at, object]) => (at.startsWith(start) ? object : []))];
      if (/\/(allocations|evaluations)$/.test(path)) return [200, 'null'];
      return this.objects.has(path) ? [200, this.objects.get(path)] : [404, 'not found'];
    }
    return [200, ''];
  }
}
