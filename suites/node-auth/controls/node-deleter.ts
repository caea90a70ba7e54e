import { setTimeout as sleep } from 'node:timers/promises';
import type { Fixtures, Route } from '../../../harness/sdk/index.ts';
import { MADE_UP_TAINT } from '../fixtures/test-objects.ts';

/** A cloud controller looks for Nodes with no machine this often. */
const PERIOD_MS = 5000;
/** Until it has found one it looks more often, so that the deletion comes before the checks' requests. */
const FIRST_PERIOD_MS = 100;

/** Deletes the made-up Node of the node identity checks, as a cloud controller deletes any Node that has no machine. */
export function withNodeDeleter({ kube, advise }: Fixtures): Route {
  const stop = new AbortController();
  let deletions = 0;

  async function sweep(): Promise<void> {
    for (const { metadata, spec } of await kube.list({ apiVersion: 'v1', kind: 'Node' })) {
      if (!spec?.taints?.some(({ key }) => key === MADE_UP_TAINT)) continue;
      await kube.delete({ apiVersion: 'v1', kind: 'Node', metadata });
      deletions++;
    }
  }

  const sweeping = (async () => {
    while (!stop.signal.aborted) {
      await sweep().catch((error: unknown) => advise(`The deletion of Nodes failed: ${String(error)}`));
      await sleep(deletions === 0 ? FIRST_PERIOD_MS : PERIOD_MS, undefined, { signal: stop.signal }).catch(() => {});
    }
  })();
  return {
    describe: () => [`Deletions of a Node with no machine: ${deletions}.`],
    async close() {
      stop.abort();
      await sweeping;
    },
  };
}
