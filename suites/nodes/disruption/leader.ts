import { z } from 'zod';
import { notYet, skip, unsupported, type Diagnosis, type Fixtures, type NotYet } from '../../../harness/sdk/index.ts';

const LEAST_FOR_A_QUORUM = 3;
const LEASE = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  namespace: 'kube-system',
  name: 'kube-controller-manager',
} as const;

const FAILOVER = { limit: 'failover', intervalMs: 500 } as const;

/** The API is away until the load balancer and the store have noticed the loss. */
const failedToAsk = (error: unknown): NotYet => notYet(String(error));

/** Who attaches volumes: the controller manager that holds the lease, or the leader of Nomad's servers. */
export interface Leadership {
  /** Its node. */
  leader: string;
  /** Waits until another has taken over, and the first worker has been heard from. Returns that one's node. */
  successor: () => Promise<string>;
  /** Waits until the old leader, once it runs again, has caught up. */
  recovery: () => Promise<unknown>;
}

function requireQuorum(servers: number): void {
  if (servers >= LEAST_FOR_A_QUORUM) return;
  unsupported(
    `The cluster shows ${servers} control-plane nodes, and needs ${LEAST_FOR_A_QUORUM} to survive the loss of one.`,
  );
}

/** A holder is its machine's host name, "_" and a random id. `hosts` has the host name of each node. */
export function nodeOfHolder(holder: string, hosts: Map<string, string>): string | undefined {
  const short = (name: string): string => name.replace(/[._].*/, '');
  const [exact] = [...hosts].find(([, host]) => holder.startsWith(`${host}_`)) ?? [];
  const alike = [...hosts].filter(([, host]) => short(host) === short(holder));
  return exact ?? (alike.length === 1 ? alike[0]?.[0] : undefined);
}

/** By its lease, since the audit log may come from the node that is lost. */
async function requireHeartbeat({ kube, nodes, waitFor, attach }: Fixtures, node: string, lost: string): Promise<void> {
  attach(`kubelet-${node}.log`, () => nodes.agentLog(node));
  const renewal = async (): Promise<string | undefined> =>
    (await kube.get({ ...LEASE, namespace: 'kube-node-lease', name: node }))?.spec?.renewTime;
  const last = await renewal();
  const finding = {
    key: 'node-cut-off',
    summary: `Since ${lost} was lost, the kubelet of ${node} has reached no API server, although the others answer.`,
    facts: { lease: `kube-node-lease/${node}, last renewed at ${last}` },
    fix: "Give the kubelet the address of a load balancer before all API servers, and not that of one. See its kubeconfig's `server`.",
  };
  await waitFor(`the kubelet of ${node} to renew its lease`, async () => (await renewal()) !== last, {
    ...FAILOVER,
    diagnose: () => [{ finding, certain: false }],
  });
}

async function onKubernetes(fixtures: Fixtures): Promise<Leadership> {
  const { kube, kubelets, nodes, cluster, waitFor, attach } = fixtures;
  const servers = cluster.nodes.filter(({ role }) => role === 'control-plane').map(({ name }) => name);
  requireQuorum(servers.length);
  const hostOf = async (node: string): Promise<[string, string]> => [
    node,
    cluster.capabilities.exec ? (await nodes.run(node, ['cat', '/proc/sys/kernel/hostname'])).trim() : node,
  ];
  const hosts = new Map(await Promise.all(servers.map(hostOf)));
  attach('lease.json', () => kube.get(LEASE));
  const holder = (await kube.get(LEASE))?.spec?.holderIdentity ?? 'nobody';
  const leader =
    nodeOfHolder(holder, hosts) ?? skip(`The controller manager's lease is held by ${holder}, which is no node.`);

  async function diagnose(): Promise<Diagnosis[]> {
    const { holderIdentity, renewTime = '' } = (await kube.get(LEASE).catch(() => undefined))?.spec ?? {};
    if (holderIdentity !== holder) return [];
    const finding = {
      key: 'no-new-leader',
      summary: `No other controller manager took over from the one on ${leader}, although the API server answers.`,
      facts: { lease: `kube-system/${LEASE.name}, held by ${holder}, last renewed at ${renewTime}` },
      fix: 'Run a controller manager on every control-plane node, and have each reach an API server that outlives the others.',
    };
    return [{ finding, certain: false }];
  }
  async function look(): Promise<string | NotYet> {
    const now = (await kube.get(LEASE))?.spec?.holderIdentity;
    return now && now !== holder ? (nodeOfHolder(now, hosts) ?? now) : notYet(`${holder} still holds it`);
  }
  async function successor(): Promise<string> {
    const what = 'another controller manager to take the lease';
    const next = await waitFor(what, () => look().catch(failedToAsk), { ...FAILOVER, diagnose });
    await requireHeartbeat(fixtures, nodes.first, leader);
    return next;
  }
  const recovery = (): Promise<unknown> => kubelets.identities().then((known) => kubelets.nextHeartbeats(known));
  return { leader, successor, recovery };
}

const peersSchema = z.object({
  Servers: z.array(z.object({ Node: z.string(), Leader: z.boolean(), Voter: z.boolean() })),
});

async function onNomad({ nomad, waitFor }: Fixtures): Promise<Leadership> {
  if ((await nomad.rights()) === 'limited') skip("Only a management token may read the servers' Raft configuration.");
  const peers = async (): Promise<z.infer<typeof peersSchema>['Servers']> =>
    peersSchema.parse(await nomad.get('operator/raft/configuration')).Servers;
  // A server is listed as name.region.
  const leaderOf = async (): Promise<string | undefined> =>
    (await peers()).find(({ Leader }) => Leader)?.Node.replace(/\.[^.]*$/, '');
  requireQuorum((await peers()).filter(({ Voter }) => Voter).length);
  const leader = await waitFor('a leader', leaderOf);
  async function look(): Promise<string | NotYet> {
    const now = await leaderOf();
    return now !== undefined && now !== leader ? now : notYet(`the leader is ${now}`);
  }
  const successor = (): Promise<string> => waitFor('another server to lead', () => look().catch(failedToAsk), FAILOVER);
  async function isHealthy(): Promise<unknown> {
    const { status, text } = await nomad.send({ method: 'GET', path: 'operator/autopilot/health' });
    return status === 200 || notYet(text);
  }
  const recovery = (): Promise<unknown> => waitFor('every server to be healthy', isHealthy, { intervalMs: 500 });
  return { leader, successor, recovery };
}

export function leadership(fixtures: Fixtures): Promise<Leadership> {
  return (fixtures.cluster.platform === 'kubernetes' ? onKubernetes : onNomad)(fixtures);
}
