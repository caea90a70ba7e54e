import { check, failOn, skip, unsupported } from '../../harness/sdk/index.ts';
import { nodesRegister } from '../node-auth/identity.check.ts';
import { addressTroubles, ipsOf } from './diagnosis/addresses.ts';
import { hasCloudProvider, providerIdOf, providerIdTroubles, withoutId } from './diagnosis/provider-ids.ts';
import { abridged, findingsOf, isUninitialized, joinedAt, latest, nameOf, namesOf } from './diagnosis/real-nodes.ts';
import { UNINITIALIZED, type Node } from './diagnosis/real-nodes.ts';
import { isInstalled, whyUninitialized } from './diagnosis/uninitialized-taint.ts';
import { controllerLog, nodeInitializer } from './fixtures/node-initializer.ts';
import { lastingTroubles, realNodes } from './fixtures/lasting-troubles.ts';

export const taintIsRemoved = check(
  {
    id: 'nodes/uninitialized-taint-is-removed',
    title: "No node keeps the cloud provider's uninitialized taint",
    why: 'Such a node is Ready, and takes no ordinary pod. On a new cluster, not even DNS starts.',
    fix: "Install your cloud's controller, and let its pod tolerate the taint.",
    reference: 'https://github.com/rancher/rke2/issues/7822',
    needs: ['kubernetes'],
    dependsOn: [nodesRegister.id],
  },
  async (fixtures) => {
    let nodes = await realNodes(fixtures);
    const before = nodes.some(isUninitialized) ? await nodeInitializer(fixtures) : undefined;
    if (before && !isInstalled(before) && fixtures.deployment.cloudController) {
      const waiting = `${namesOf(nodes.filter(isUninitialized))} wait for the target's cloudController, which is not installed`;
      unsupported(`The Nodes ${waiting}. seatrial's stand-in for it initializes only Nodes of its own.`);
    }
    const installedAt = before?.pods.map(({ createdAt }) => createdAt).toSorted()[0];

    const tainted = await lastingTroubles(fixtures, `the taint ${UNINITIALIZED} to go`, async () =>
      (nodes = await realNodes(fixtures))
        .filter(isUninitialized)
        .map((node) => ({ node: nameOf(node), since: latest(joinedAt(node), installedAt) })),
    );

    if (tainted.length > 0) {
      const controller = await nodeInitializer(fixtures);
      const log = await controllerLog(fixtures, controller);
      failOn(findingsOf(tainted.map(({ node }) => ({ node, finding: whyUninitialized(node, controller, log) }))));
    }
    const free = nodes.filter((node) => !isUninitialized(node));
    return free.length > 0 ? `Without the taint: ${namesOf(free)}.` : skip('The cluster has no node with a machine.');
  },
);

export const providerIdsAreOwn = check(
  {
    id: 'nodes/provider-ids-name-their-machines',
    title: 'Every node of a cloud has a providerID, and no two have the same',
    why: 'Load balancers, autoscalers and the removal of dead nodes find a machine by it, and it cannot be changed.',
    fix: "Leave the providerID to the cloud controller, or give each kubelet its own machine's --provider-id.",
    reference: 'https://github.com/hetznercloud/hcloud-cloud-controller-manager/issues/567',
    needs: ['kubernetes'],
    dependsOn: [nodesRegister.id],
  },
  async (fixtures) => {
    let nodes = await realNodes(fixtures);
    const controllers = withoutId(nodes).some(hasCloudProvider) ? (await nodeInitializer(fixtures)).pods : [];
    const providers = controllers.flatMap(({ provider }) => provider ?? []);

    const troubles = await lastingTroubles(fixtures, 'every node to have a providerID of its own', async () =>
      providerIdTroubles((nodes = await realNodes(fixtures)), providers),
    );

    failOn(findingsOf(troubles));
    const ids = nodes.flatMap((node) => providerIdOf(node) ?? []);
    if (ids.length === 0) unsupported('No Node has a providerID, and none was seen to have a provider that gives one.');
    if (withoutId(nodes).length > 0) {
      const why =
        'If they are machines of that cloud, start their kubelets with --cloud-provider=external and register them anew';
      fixtures.advise(`Unlike the others, these Nodes have no providerID: ${namesOf(withoutId(nodes))}. ${why}.`);
    }
    return `Each of these belongs to one node: ${abridged(ids)}.`;
  },
);

export const addressesAreUsable = check(
  {
    id: 'nodes/addresses-are-usable',
    title: 'Every node has an IP address of its own that others can call',
    why: 'Logs, exec, metrics and the pod network find a node by it, and its host-network pods take it for theirs.',
    fix: 'Give each kubelet a --node-ip on the network that the nodes share.',
    reference: 'https://github.com/kubernetes/kubernetes/issues/68270',
    needs: ['kubernetes'],
    dependsOn: [nodesRegister.id],
  },
  async (fixtures) => {
    let nodes: Node[] = [];

    const troubles = await lastingTroubles(fixtures, 'every node to have an address of its own', async () =>
      addressTroubles((nodes = await realNodes(fixtures))),
    );

    failOn(findingsOf(troubles));
    const seen = nodes.flatMap((node) =>
      ipsOf(node)
        .slice(0, 1)
        .map((ip) => `${nameOf(node)} ${ip}`),
    );
    if (seen.length === 0) skip('No node has an address yet: each waits for a cloud controller.');
    return `The nodes' first addresses: ${abridged(seen)}.`;
  },
);
