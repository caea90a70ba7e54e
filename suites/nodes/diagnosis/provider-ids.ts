import { isUninitialized, joinedAt, latest, nameOf, namesOf, sharing, type Node, type Trouble } from './real-nodes.ts';

/** A kubelet sets this only when it has a cloud provider and --node-ip. Nothing else shows the provider once the taint is gone. */
const PROVIDED_IP = 'alpha.kubernetes.io/provided-node-ip';
/** Kubernetes lets a provider do without ids. These do not. */
const GIVES_IDS = ['aws', 'azure', 'digitalocean', 'gce', 'hcloud', 'openstack', 'vsphere'];
const IMMUTABLE = 'A providerID cannot be changed: delete the Node, and let its kubelet register anew.';

export const providerIdOf = ({ spec }: Node): string | undefined => spec?.providerID || undefined;

/** Those that lack an id, and do not merely wait for the cloud controller. */
export const withoutId = (nodes: Node[]): Node[] => nodes.filter((one) => !providerIdOf(one) && !isUninitialized(one));

export const hasCloudProvider = ({ metadata }: Node): boolean => metadata?.annotations?.[PROVIDED_IP] !== undefined;

/** What a start-up script leaves when its look-up gave nothing, or its template was not filled in. */
const namesNoMachine = (node: Node): boolean => /^[\w.-]+:\/*$|\{\{|\$[({]/.test(providerIdOf(node) ?? '');

function missing(nodes: Node[], providers: string[]): Trouble[] {
  const peer = nodes.find(providerIdOf);
  const provider = providers.find((name) => GIVES_IDS.includes(name));
  if (!peer && provider === undefined) return [];
  const expected = peer ? `one like ${providerIdOf(peer)} of ${nameOf(peer)}` : `one from the provider ${provider}`;
  return withoutId(nodes)
    .filter(hasCloudProvider)
    .map((node) => ({
      node: nameOf(node),
      since: joinedAt(node),
      finding: {
        key: 'provider-id: missing',
        summary: `The Node ${nameOf(node)} has no providerID, although its kubelet has a cloud provider.`,
        facts: { expected },
        fix: 'The cloud controller sets it only while the Node has the uninitialized taint. Register the Node anew, and leave the taint to the controller.',
      },
    }));
}

/** `providers` are the --cloud-provider of the cluster's cloud controllers. */
export function providerIdTroubles(nodes: Node[], providers: string[]): Trouble[] {
  const empty = nodes.filter(namesNoMachine).map((node) => ({
    node: nameOf(node),
    since: joinedAt(node),
    finding: {
      key: 'provider-id: names no machine',
      summary: `The providerID of the Node ${nameOf(node)} is ${providerIdOf(node)}, which names no machine.`,
      fix: `Correct what fills in the kubelet's --provider-id. ${IMMUTABLE}`,
    },
  }));
  const shared = sharing(nodes, (node) => (namesNoMachine(node) ? undefined : providerIdOf(node))).map(
    ([id, group]) => ({
      node: namesOf(group),
      shared: id,
      since: latest(...group.map(joinedAt)),
      finding: {
        key: 'provider-id: shared',
        summary: `The Nodes ${namesOf(group)} all have the providerID ${id}.`,
        fix: `Give each kubelet the --provider-id of its own machine, or none. ${IMMUTABLE}`,
      },
    }),
  );
  return [...missing(nodes, providers), ...empty, ...shared];
}
