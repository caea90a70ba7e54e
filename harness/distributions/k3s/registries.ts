import { stringify } from 'yaml';
import { callEngine } from '../../containers/api.ts';
import type { Infrastructure } from '../infrastructure.ts';

export const registriesFile = '/etc/rancher/k3s/registries.yaml';

/** Makes k3s take its own images, which are Docker Hub's, from `registry`, or else from the engine's mirrors. */
export function mirrorConfig(registry: string | undefined, ofEngine: string[] = []): string | undefined {
  if (registry === undefined)
    return ofEngine.length > 0 ? stringify({ mirrors: { 'docker.io': { endpoint: ofEngine } } }) : undefined;
  const [host, ...path] = registry.split('/');
  const rewrite = path.length === 0 ? undefined : { '^(.*)$': `${path.join('/')}/$1` };
  return stringify({ mirrors: { 'docker.io': { endpoint: [`https://${host}`], rewrite } } });
}

/** This machine's proxies, but for `direct`. k3s itself adds the addresses of pods and Services. */
export function proxyVariables(env: NodeJS.ProcessEnv, direct: string[]): Record<string, string> {
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const proxies = ['HTTP_PROXY', 'HTTPS_PROXY'].filter(read).map((name) => [name, read(name)]);
  if (proxies.length === 0) return {};
  return { ...Object.fromEntries(proxies), NO_PROXY: [...direct, read('NO_PROXY')].filter(Boolean).join() };
}

/** With them, nodes pull as this machine does, and still reach each other. */
export async function nodeProxies({
  engine,
  network,
  endpoint,
  nodes,
}: Infrastructure): Promise<Record<string, string>> {
  const { IPAM } = await callEngine(engine, `inspect ${network}`, (api) => api.getNetwork(network).inspect());
  const subnets = IPAM?.Config?.flatMap(({ Subnet }) => Subnet ?? []) ?? [];
  const names = nodes.flatMap(({ name, container }) => [name, container]);
  return proxyVariables(process.env, [...new Set([...subnets, endpoint, ...names])]);
}
