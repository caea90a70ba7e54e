import { z } from 'zod';
import { describeLeftOut } from './left-out.ts';

const MOST_CLIENTS = 10;

export const listedClientSchema = z.object({
  ID: z.string(),
  Name: z.string(),
  Datacenter: z.string(),
  Status: z.string(),
  Version: z.string(),
  SchedulingEligibility: z.string(),
  Drain: z.boolean().optional(),
  Drivers: z
    .record(z.string(), z.object({ Healthy: z.boolean(), Attributes: z.record(z.string(), z.string()).nullish() }))
    .nullish(),
});
type ListedClient = z.infer<typeof listedClientSchema>;

interface Criteria {
  /** Patterns with `*`, as in a job. None means any. */
  datacenters: string[];
  /** For each of the user's plugins, the ids of the clients that it is healthy on. */
  pluginHosts: string[][];
  /** The names of the servers. */
  servers: string[];
}

export function isInDatacenter({ Datacenter }: ListedClient, pattern: string): boolean {
  const parts = pattern.split('*').map((part) => part.replaceAll(/\W/g, String.raw`\$&`));
  return new RegExp(`^${parts.join('.*')}$`).test(Datacenter);
}

function whyUnusable(client: ListedClient, { datacenters }: Criteria): string | undefined {
  const docker = client.Drivers?.['docker'];
  if (datacenters.length > 0 && !datacenters.some((one) => isInDatacenter(client, one))) return 'in other datacenters';
  if (client.Status !== 'ready') return 'not ready';
  if (client.Drain) return 'draining';
  if (client.SchedulingEligibility !== 'eligible') return 'ineligible';
  if (!docker?.Healthy) return 'without a healthy Docker driver';
  return (docker.Attributes?.['driver.docker.os_type'] ?? 'linux') === 'linux' ? undefined : 'not Linux';
}

/** Those that could run a plugin come first, and a server comes after the plain clients. */
function rank({ Name, Drivers }: ListedClient, { servers }: Criteria): number {
  const lacks = (what: string): boolean =>
    Drivers?.['docker']?.Attributes?.[`driver.docker.${what}.enabled`] !== 'true';
  return (servers.includes(Name) ? 4 : 0) + (lacks('privileged') ? 2 : 0) + Number(lacks('volumes'));
}

/** The clients that the checks may use, the best first and each with a name of its own, and why not the others. */
export function chooseClients(
  all: ListedClient[],
  criteria: Criteria,
): { chosen: ListedClient[]; reasons: Map<ListedClient, string> } {
  const fit = all
    .filter((client) => whyUnusable(client, criteria) === undefined)
    .sort((one, other) => rank(one, criteria) - rank(other, criteria));
  const hosts = criteria.pluginHosts.flatMap((ids) => fit.find(({ ID }) => ids.includes(ID)) ?? []);
  const wanted = [...hosts, ...fit].filter(
    (client, index, list) => list.findIndex(({ Name }) => Name === client.Name) === index,
  );
  const chosen = fit.filter((client) => wanted.slice(0, MOST_CLIENTS).includes(client));
  const reasonFor = (client: ListedClient): string =>
    whyUnusable(client, criteria) ??
    (wanted.includes(client) ? `beyond the first ${MOST_CLIENTS}` : 'named like another');
  const others = all.filter((client) => !chosen.includes(client));
  return { chosen, reasons: new Map(others.map((client) => [client, reasonFor(client)])) };
}

export function describeClientsLeftOut(reasons: Map<ListedClient, string>): string[] {
  return describeLeftOut([...reasons].map(([{ Name }, reason]) => [Name, reason]));
}
