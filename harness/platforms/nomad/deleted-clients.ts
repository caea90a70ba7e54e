import { limitMs } from '../../process/timeouts.ts';
import type { NomadCluster } from './cluster.ts';
import type { DeletedClients } from './diagnosis/stalls.ts';
import type { CsiVolume } from './objects.ts';

/** The clients that lost one of the volume's allocations and that Nomad no longer knows, once a claim has outlived them for a while. */
export async function deletedClientsOf(
  { api, connection, machines }: NomadCluster,
  name: string,
  { Allocations }: CsiVolume,
  waitedMs: number,
): Promise<DeletedClients | undefined> {
  if (waitedMs < limitMs('nomadStuckClaim')) return undefined;
  const lost = Allocations.flatMap(({ ClientStatus, NodeID }) => (ClientStatus === 'lost' && NodeID ? [NodeID] : []));
  const isKnown = await Promise.all(lost.map((id) => api.exists(`node/${id}`)));
  const ids = lost.filter((_, index) => !isKnown[index]);
  if (ids.length === 0) return undefined;
  const servers = connection.nodes.filter(({ role }) => role === 'control-plane');
  // Without a log, only the time limit decides.
  const logs = await Promise.all(servers.map((server) => machines.agentLog(server.name).catch(() => '')));
  const failures = logs
    .flatMap((log) => log.split('\n'))
    .filter((line) => line.includes('error releasing volume claims') && line.split(' ').includes(`volume_id=${name}`));
  return { ids, failedReleases: failures.length };
}
