import semver from 'semver';
import type { Feature } from '../../sdk/nodes.ts';
import { isServed } from './access/answer.ts';
import { RawClient } from './access/raw-client.ts';
import type { KubernetesCluster } from './cluster.ts';

/** Says why the cluster lacks a feature that a check has found absent. Undefined when it should have it. */
export function featureLacks(cluster: KubernetesCluster): (feature: Feature) => Promise<string | undefined> {
  let metrics: Promise<string> | undefined;
  async function readMetrics(): Promise<string> {
    const reply = await new RawClient(cluster.api, 'administrator').send('GET', '/metrics');
    if (!isServed(reply)) throw new Error(`Could not read the API server's feature gates: ${reply.message}`);
    return reply.body;
  }

  return async ({ gate, since }) => {
    if (gate !== undefined) {
      const line = new RegExp(`^kubernetes_feature_enabled\\{name="${gate}".*\\} (\\d)$`, 'm');
      const state = line.exec(await (metrics ??= readMetrics()))?.[1];
      if (state !== undefined) return state === '1' ? undefined : `the feature gate ${gate} is off`;
    }
    const older = semver.satisfies(semver.coerce(cluster.connection.version) ?? '', `<${since}`);
    return older ? `Kubernetes changed that in ${since}` : undefined;
  };
}
