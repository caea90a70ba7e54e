import { BlockList, isIP } from 'node:net';
import { isUninitialized, joinedAt, latest, nameOf, namesOf, sharing, type Node, type Trouble } from './real-nodes.ts';

const ONLY_LOCAL = new BlockList();
ONLY_LOCAL.addSubnet('127.0.0.0', 8);
ONLY_LOCAL.addAddress('0.0.0.0');
ONLY_LOCAL.addRange('::', '::1', 'ipv6');
ONLY_LOCAL.addSubnet('fe80::', 10, 'ipv6');

/** Nodes of KubeEdge and OpenYurt are in networks of their own, and are reached through a tunnel. */
function isAtTheEdge({ metadata: { labels = {} } = {} }: Node): boolean {
  return 'node-role.kubernetes.io/edge' in labels || labels['openyurt.io/is-edge-worker'] === 'true';
}

/** In the order in which Kubernetes prefers them: the first is the address of the node's host-network pods. */
export function ipsOf({ status }: Node): string[] {
  return ['InternalIP', 'ExternalIP'].flatMap((wanted) =>
    (status?.addresses ?? [])
      .filter(({ type, address }) => type === wanted && isIP(address))
      .map(({ address }) => address),
  );
}

export const kubeletPortOf = ({ status }: Node): number => status?.daemonEndpoints?.kubeletEndpoint?.Port || 10_250;

export function describeAddresses({ status }: Node): string {
  return status?.addresses?.map(({ type, address }) => `${type} ${address}`).join(', ') || 'none';
}

function unusable(node: Node, isAlone: boolean): Trouble[] {
  const [ip] = ipsOf(node);
  const about = { node: nameOf(node), since: joinedAt(node) };
  const facts = { addresses: describeAddresses(node) };
  if (ip === undefined) {
    const summary = `The Node ${about.node} has neither an InternalIP nor an ExternalIP.`;
    const fix =
      "Give its kubelet --node-ip. With --cloud-provider=external, the cloud controller must report the machine's addresses.";
    return [{ ...about, finding: { key: 'node-address: none', summary, facts, fix } }];
  }
  if (isAlone || !ONLY_LOCAL.check(ip, isIP(ip) === 6 ? 'ipv6' : 'ipv4')) return [];
  const summary = `The first address of the Node ${about.node} is ${ip}, which no other machine can call.`;
  return [{ ...about, finding: { key: 'node-address: only local', summary, facts } }];
}

function endpointOf(node: Node): string | undefined {
  const ips = [...new Set(ipsOf(node))].toSorted();
  return ips.length === 0 || isAtTheEdge(node) ? undefined : `${ips.join(', ')}, port ${kubeletPortOf(node)}`;
}

/** A node gets its addresses from the cloud controller, so one that still waits for it need have none. */
export function awaitsAddresses(node: Node): boolean {
  return isUninitialized(node) && ipsOf(node).length === 0;
}

export function addressTroubles(nodes: Node[]): Trouble[] {
  const own = nodes.filter((node) => !awaitsAddresses(node)).flatMap((node) => unusable(node, nodes.length === 1));
  const others = nodes.filter((node) => !own.some((trouble) => trouble.node === nameOf(node)));
  const shared = sharing(others, endpointOf).map(([endpoint, group]) => ({
    node: namesOf(group),
    shared: endpoint,
    since: latest(...group.map(joinedAt)),
    finding: {
      key: 'node-address: shared',
      summary: `The Nodes ${namesOf(group)} have the same addresses, so a request for one kubelet reaches another.`,
      facts: { kubelet: endpoint },
    },
  }));
  return [...own, ...shared];
}
