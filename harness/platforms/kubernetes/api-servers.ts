import { readFile, writeFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import type { V1EndpointSlice } from '@kubernetes/client-node';
import { parse } from 'yaml';
import { z } from 'zod';
import { within } from '../../process/waiting.ts';
import { uniqueName } from '../../sdk/scope.ts';
import { skip } from '../../sdk/verdict.ts';
import { Api, messageOf } from './api.ts';
import type { KubernetesCluster } from './cluster.ts';

const kubeconfigSchema = z.looseObject({ clusters: z.array(z.looseObject({ cluster: z.looseObject({}) })) });

/** The URLs that the API servers announce behind the Service `kubernetes`, by their address. */
export function announcedServers(slice: V1EndpointSlice | undefined): Record<string, string> {
  const port = slice?.ports?.[0]?.port ?? 443;
  const addresses = (slice?.endpoints ?? []).flatMap((endpoint) => endpoint.addresses.slice(0, 1));
  return Object.fromEntries(addresses.map((one) => [one, `https://${isIPv6(one) ? `[${one}]` : one}:${port}`]));
}

/** Every API server has this name in its certificate, for the pods' sake. */
async function apiAt({ connection }: KubernetesCluster, server: string): Promise<Api> {
  const kubeconfig = kubeconfigSchema.parse(parse(await readFile(connection.kubeconfig, 'utf8')));
  for (const { cluster } of kubeconfig.clusters) {
    if (cluster['insecure-skip-tls-verify'] || String(cluster['server']).startsWith('http:')) {
      skip(`The kubeconfig verifies no certificate, so seatrial does not send its credentials to ${server}.`);
    }
    Object.assign(cluster, { server, 'tls-server-name': 'kubernetes.default.svc' });
  }
  const path = `${connection.kubeconfig}-${uniqueName()}`;
  await writeFile(path, JSON.stringify(kubeconfig), { mode: 0o600 });
  return new Api(path, connection.run);
}

export interface ApiServers<Client> {
  /** By the server's node or address. */
  reached: Map<string, Client>;
  /** A sentence for each that this machine cannot reach. */
  unreachable: string[];
}

/** None if the cluster shows only one. */
export async function apiServersOf(cluster: KubernetesCluster): Promise<ApiServers<Api>> {
  const slice = { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', namespace: 'default', name: 'kubernetes' };
  const urls = cluster.connection.apiServers ?? announcedServers(await cluster.api.get<V1EndpointSlice>(slice));
  const limit = cluster.connection.apiServers ? 'request' : 'apiServerAddress';
  const servers = Object.keys(urls).length < 2 ? [] : Object.entries(urls);
  const tried = await Promise.all(
    servers.map(async ([name, url]) => {
      const api = await apiAt(cluster, url);
      return { name, api, trouble: await within(url, { limit }, api.read('/version/')).then(() => '', messageOf) };
    }),
  );
  return {
    reached: new Map(tried.filter(({ trouble }) => !trouble).map(({ name, api }) => [name, api])),
    unreachable: tried.flatMap(({ trouble }) => trouble || []),
  };
}
