import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../../../harness/sdk/connection.ts';
import { Api } from '../../../harness/platforms/kubernetes/api.ts';
import { MADE_UP_TAINT } from '../fixtures/test-objects.ts';
import { debugError } from '../../../harness/process/debug-log.ts';
import type { Route } from '../../../harness/sdk/control.ts';

/** A cloud controller looks for Nodes with no machine this often. */
const PERIOD_MS = 5000;
/** Until it has found one it looks more often, so that the deletion comes before the checks' requests. */
const FIRST_PERIOD_MS = 100;

/** Deletes the made-up Node of the node identity checks, as a cloud controller deletes any Node that has no machine. */
export function withNodeDeleter(connection: Connection): Route {
  if (connection.platform !== 'kubernetes') throw new Error('This control is for a Kubernetes cluster.');
  const api = new Api(connection.kubeconfig);
  const stop = new AbortController();
  let deletions = 0;

  async function sweep(): Promise<void> {
    for (const { metadata, spec } of (await api.core.listNode()).items) {
      if (!spec?.taints?.some(({ key }) => key === MADE_UP_TAINT)) continue;
      await api.remove({ apiVersion: 'v1', kind: 'Node', metadata: { name: metadata?.name } });
      deletions++;
    }
  }

  const sweeping = (async () => {
    while (!stop.signal.aborted) {
      await sweep().catch((error: unknown) => debugError('the deletion of Nodes', error));
      await sleep(deletions === 0 ? FIRST_PERIOD_MS : PERIOD_MS, undefined, { signal: stop.signal }).catch(() => {});
    }
  })();
  return {
    connection,
    describe: () => [`Deletions of a Node with no machine: ${deletions}.`],
    async [Symbol.asyncDispose]() {
      stop.abort();
      await sweeping;
    },
  };
}
