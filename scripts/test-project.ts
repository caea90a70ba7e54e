// For tests that run checks under the real Playwright, without a cluster.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import type { ResultPromise } from 'execa';
import type { Results } from '../harness/report/results.ts';
import { testFolder, type TestFolder } from './test-folder.ts';

export const SECRET = 'sesame-that-must-not-be-logged';

/** Begins a file of checks. */
export const PREAMBLE = `
import { check, fail, skip } from 'seatrial';
const declare = (id, run, more) => check({ id, title: 'The title of ' + id, why: 'W', needs: [], ...more }, run);
const pause = (ms = 100) => new Promise((resolve) => setTimeout(resolve, ms));
`;

const NODE = { metadata: { name: 'one' }, status: { conditions: [{ type: 'Ready', status: 'True' }] } };
const KINDS = ['Namespace', 'ServiceAccount', 'Lease', 'Node'];
const resources = KINDS.map((kind) => ({ kind, name: kind.toLowerCase(), namespaced: false }));

export interface TestProject extends TestFolder, Disposable {
  /** `seatrial run`, with `SECRET` in a variable that marks it as one. */
  run(...flags: string[]): ResultPromise;
  /** Of the target `lab`. */
  stored(file: string): string;
  results(): Results;
}

/**
 * A user's folder with these files, and `kubeconfig` for enough of an API server for checks that ask it nothing. The
 * server refuses to delete the run's namespace, and reports a newer version once there is a file `upgraded`.
 */
export async function testProject(files: Record<string, unknown>): Promise<TestProject> {
  const folder = testFolder(files);
  const made: { kind?: string; metadata?: { name: string } }[] = [];
  const server = createServer(({ method, url = '' }, response) => {
    void text(response.req).then((body) => {
      if (method === 'POST') made.push(JSON.parse(body));
      const ofRun = made.filter(({ kind, metadata }) => kind === 'Namespace' && url.includes(metadata?.name ?? ''));
      const items = /\/nodes?\b(?!.*labelSelector)/.test(url) ? [NODE] : url.includes('/namespace?') ? ofRun : [];
      const gitVersion = existsSync(folder.at('upgraded')) ? 'v1.35.0' : 'v1.34.0';
      const answer = JSON.stringify({ gitVersion, resources, items, message: 'It is protected.' });
      response.writeHead(method === 'DELETE' ? 403 : 200, { 'content-type': 'application/json' });
      response.end(method === 'POST' ? body : answer);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = server.address();
  const port = typeof address === 'object' ? address?.port : undefined;
  folder.write('kubeconfig', {
    'current-context': 'lab',
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab' } }],
    clusters: [{ name: 'lab', cluster: { server: `http://127.0.0.1:${port}`, 'insecure-skip-tls-verify': true } }],
    users: [{ name: 'lab', user: {} }],
  });
  return {
    ...folder,
    run: (...flags) => folder.seatrial(['run', ...flags], { env: { MY_TOKEN: SECRET } }),
    stored: (file) => folder.read(`results/lab/${file}`),
    results: () => folder.resultsIn('results/lab'),
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
