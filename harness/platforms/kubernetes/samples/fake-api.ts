import { once } from 'node:events';
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

export type Reply = [status: number, body: object | string];
/** By a method and a pattern for the path. The first that matches answers. `call` counts that route's requests from 1. */
export type Routes = Record<
  string,
  (request: { body: string; token: string | undefined; call: number; query: URLSearchParams }) => Reply
>;

export const refusal = (status: number, message: string): Reply => [status, { kind: 'Status', message }];
export const echo = ({ body }: { body: string }): Reply => [201, JSON.parse(body)];

function resourcesOf(kinds: Record<string, string>, namespaced: boolean): object[] {
  return Object.entries(kinds).map(([name, kind]) => ({ name, kind, namespaced }));
}

/** The route that lists a group's resources. `kinds` is by plural. */
export function discovery(kinds: Record<string, string>, namespaced: boolean): () => Reply {
  return () => [200, { resources: resourcesOf(kinds, namespaced) }];
}

/** The kinds that every fake has, unless a route lists others for their group. */
const DISCOVERY: Routes = {
  'GET /api/v1$': () => {
    const namespaced = {
      pods: 'Pod',
      serviceaccounts: 'ServiceAccount',
      events: 'Event',
      configmaps: 'ConfigMap',
      persistentvolumeclaims: 'PersistentVolumeClaim',
    };
    const global = { nodes: 'Node', namespaces: 'Namespace', persistentvolumes: 'PersistentVolume' };
    return [200, { resources: [...resourcesOf(namespaced, true), ...resourcesOf(global, false)] }];
  },
  'GET /coordination.k8s.io/v1$': discovery({ leases: 'Lease' }, true),
  'GET /storage.k8s.io/v1$': discovery({ volumeattachments: 'VolumeAttachment' }, false),
};

interface FakeServer extends Disposable {
  folder: string;
  kubeconfig: string;
  auditLog: string;
  /** Adds entries to the audit log. */
  log: (...entries: object[]) => void;
}

/** For unit tests: a server on the loopback, with a kubeconfig for it and an empty audit log. */
export async function fakeServer(listener: RequestListener): Promise<FakeServer> {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const bound = server.address();
  const folder = mkdtempSync(join(tmpdir(), 'seatrial-test-'));
  const auditLog = join(folder, 'audit.log');
  writeFileSync(auditLog, '');
  const address = `http://127.0.0.1:${typeof bound === 'object' ? bound?.port : ''}`;
  const kubeconfig = join(folder, 'kubeconfig');
  const config = {
    'current-context': 'fake',
    contexts: [{ name: 'fake', context: { cluster: 'fake', user: 'fake' } }],
    clusters: [{ name: 'fake', cluster: { server: address } }],
    users: [{ name: 'fake', user: {} }],
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  return {
    folder,
    kubeconfig,
    auditLog,
    log: (...entries) => appendFileSync(auditLog, entries.map((entry) => `${JSON.stringify(entry)}\n`).join('')),
    [Symbol.dispose]() {
      server.close().closeAllConnections();
      rmSync(folder, { recursive: true });
    },
  };
}

/** An API server that gives these answers, and 404 to all else. `requests` are in order: `GET /api/v1/nodes`. */
export async function fakeApi(given: Routes): Promise<FakeServer & { requests: string[] }> {
  const routes = { ...DISCOVERY, ...given };
  const requests: string[] = [];
  const calls = new Map<string, number>();
  const server = await fakeServer((request, response) => {
    const line = `${request.method} ${request.url?.split('?')[0]}`;
    requests.push(line);
    const route = Object.keys(routes).find((one) => new RegExp(one.replace(' ', ' .*')).test(line)) ?? '';
    const call = (calls.get(route) ?? 0) + 1;
    calls.set(route, call);
    void text(request).then((body) => {
      const token = request.headers.authorization?.replace('Bearer ', '');
      const query = new URLSearchParams(request.url?.split('?')[1]);
      const [status, content] = routes[route]?.({ body, token, call, query }) ?? refusal(404, 'not found');
      const isText = typeof content === 'string';
      response.writeHead(status, { 'content-type': isText ? 'text/plain' : 'application/json' });
      response.end(isText ? content : JSON.stringify(content));
    });
  });
  return { ...server, requests };
}
