import { check, failOn, skip, type Fixtures } from '../../harness/sdk/index.ts';
import { certificatesIn } from '../node-auth/diagnosis/node-certificates.ts';
import { nodesRegister } from '../node-auth/identity.check.ts';
import { awaitsAddresses } from './diagnosis/addresses.ts';
import { directHandshake, type Handshake } from './diagnosis/kubelet-handshake.ts';
import { abridged, findingsOf, isReady, joinedAt, latest, nameOf, type Node } from './diagnosis/real-nodes.ts';
import { issuerOf, judgeCertificate, type Served } from './diagnosis/serving-certificate.ts';
import { askedAt, describeRequest, openRequestsOf, whyNoCertificate } from './diagnosis/serving-requests.ts';
import type { SigningRequest } from './diagnosis/serving-requests.ts';
import { clusterAuthorities, handshakeOfApiServer, readCertificates, servingRequests } from './fixtures/kubelet-tls.ts';
import { apiServerTime, lastingTroubles, realNodes } from './fixtures/lasting-troubles.ts';
import { addressesAreUsable } from './node-objects.check.ts';

const MOST_FURTHER_NODES = 10;

interface Kubelet {
  node: Node;
  name: string;
  /** Its last request that has got no certificate. */
  open: SigningRequest | undefined;
  since: string;
  handshake: Handshake;
}

/** Those of the run's nodes, and of some others whose requests are open. */
async function lookAtKubelets(fixtures: Fixtures): Promise<Kubelet[]> {
  const [nodes, requests] = await Promise.all([realNodes(fixtures), servingRequests(fixtures)]);
  fixtures.attach('serving-requests.json', () => requests);
  // A kubelet asks for its certificate only once its Node has addresses.
  const due = nodes.filter((node) => isReady(node) && !awaitsAddresses(node));
  const own = due.filter((node) => fixtures.cluster.nodes.some(({ name }) => name === nameOf(node)));
  const asking = due.filter((node) => !own.includes(node) && openRequestsOf(nameOf(node), requests).length > 0);
  return Promise.all(
    [...own, ...asking.slice(0, MOST_FURTHER_NODES)].map(async (node) => {
      const open = openRequestsOf(nameOf(node), requests);
      const since = latest(joinedAt(node), askedAt(open[0]));
      return {
        node,
        name: nameOf(node),
        open: open.at(-1),
        since,
        handshake: await handshakeOfApiServer(fixtures, node),
      };
    }),
  );
}

const NO_KUBELET = 'No node is Ready and has an address.';

export const kubeletsHaveCertificates = check(
  {
    id: 'nodes/kubelets-have-serving-certificates',
    title: 'Every kubelet has a serving certificate, also one that asks the cluster for it',
    why: 'Kubernetes approves no such request by itself. The node is Ready, and logs, exec and metrics all fail.',
    fix: 'Run an approver for the signer kubernetes.io/kubelet-serving, or turn serverTLSBootstrap off.',
    reference: 'https://github.com/siderolabs/talos/issues/7317',
    needs: ['kubernetes'],
    dependsOn: [nodesRegister.id, addressesAreUsable.id],
  },
  async (fixtures) => {
    let kubelets: Kubelet[] = [];
    const orDirectly = async (one: Kubelet): Promise<Kubelet> => {
      if (one.handshake.outcome !== 'unknown') return one;
      const direct = directHandshake(await readCertificates(fixtures, one.node));
      return direct.outcome === 'unknown' ? one : { ...one, handshake: direct };
    };

    const troubles = await lastingTroubles(fixtures, 'every kubelet to get its serving certificate', async () => {
      kubelets = await Promise.all((await lookAtKubelets(fixtures)).map(orDirectly));
      return kubelets
        .filter(({ handshake }) => handshake.outcome === 'no certificate')
        .map(({ name, since, open, handshake }) => ({
          node: name,
          since,
          finding: whyNoCertificate(name, open, handshake.message),
        }));
    });

    failOn(findingsOf(troubles));
    const having = kubelets.filter(
      ({ handshake }) => handshake.outcome === 'completed' || handshake.outcome === 'rejected',
    );
    const unseen = kubelets
      .filter((one) => !having.includes(one))
      .map(({ name, handshake }) => `No handshake with the kubelet of ${name} was seen: ${handshake.message}`);
    if (having.length === 0) skip(unseen[0] ?? NO_KUBELET);
    unseen.forEach(fixtures.advise);
    for (const { name, open, handshake } of having) {
      if (!open || handshake.asksTheCluster === false) continue;
      fixtures.advise(
        `The kubelet of ${name} has a certificate, but its request ${describeRequest(open)}. It needs an approver to renew.`,
      );
    }
    return `The kubelets of ${abridged(having.map(({ name }) => name))} showed a certificate in a TLS handshake.`;
  },
);

async function withCertificates(fixtures: Fixtures, kubelet: Kubelet): Promise<Kubelet & Served & { error?: string }> {
  const { content = '', error } = await readCertificates(fixtures, kubelet.node);
  if (content) fixtures.attach(`kubelet-${kubelet.name}.crt`, () => content);
  return { ...kubelet, chain: certificatesIn(content), request: kubelet.open && describeRequest(kubelet.open), error };
}

export const certificatesAreValid = check(
  {
    id: 'nodes/kubelet-certificates-are-valid',
    title: "A kubelet's certificate that is meant to be verified is current, names its node, and has a trusted issuer",
    why: 'Whoever verifies it is locked out: metrics-server, and the API server with logs and exec.',
    fix: "Issue each kubelet's certificate from the cluster's CA, for every address of its Node, and renew it in time.",
    reference: 'https://github.com/k3s-io/k3s/issues/6102',
    needs: ['kubernetes'],
    dependsOn: [nodesRegister.id, addressesAreUsable.id],
  },
  async (fixtures) => {
    const [authorities, now] = await Promise.all([clusterAuthorities(fixtures), apiServerTime(fixtures)]);
    let kubelets: Awaited<ReturnType<typeof withCertificates>>[] = [];

    const troubles = await lastingTroubles(fixtures, "every kubelet's certificate to be valid", async () => {
      const having = (await lookAtKubelets(fixtures)).filter(({ handshake }) => handshake.outcome !== 'no certificate');
      kubelets = await Promise.all(having.map((one) => withCertificates(fixtures, one)));
      return kubelets.flatMap((one) =>
        judgeCertificate(one, authorities, now).findings.map((finding) => ({
          node: one.name,
          since: one.since,
          finding,
        })),
      );
    });

    failOn(findingsOf(troubles));
    const read = kubelets.filter(({ chain }) => chain.length > 0);
    const unread = kubelets
      .filter((one) => !read.includes(one))
      .map(({ name, error }) => `The certificate of the kubelet of ${name} could not be read: ${error}.`);
    if (kubelets.length === 0) skip('No kubelet has a serving certificate.');
    if (read.length === 0) skip(`${unread[0]} Where seatrial's images are loaded, a pod on the node reads it.`);
    unread.forEach(fixtures.advise);
    const remarksOn = (one: Served): string[] => judgeCertificate(one, authorities, now).remarks;
    for (const remark of new Set(read.flatMap(remarksOn))) {
      const names = read.filter((one) => remarksOn(one).includes(remark)).map(({ name }) => name);
      fixtures.advise(`The kubelet's certificate on ${abridged(names)} ${remark}.`);
    }
    const each = read.map(
      ({ name, chain }) => `${name} from ${issuerOf(chain, authorities)}, until ${chain[0]?.validTo}`,
    );
    return `The kubelets' certificates: ${each.join('; ')}.`;
  },
);
