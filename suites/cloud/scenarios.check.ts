import { fail, failOn, unsupported } from '../../harness/sdk/index.ts';
import type { CloudController } from './fixtures/controller.ts';
import { scenario } from './scenario.ts';

export const OCCM_REPORT = 'https://github.com/kubernetes/cloud-provider-openstack/issues/1722';
export const LEASE_REPORT = 'https://github.com/digitalocean/digitalocean-cloud-controller-manager/issues/397';

async function serviceEvents(controller: CloudController): Promise<string> {
  const service = await controller.addService(80);
  await service.event('EnsuringLoadBalancer', 1);
  await service.changePort(8080);
  await service.event('EnsuringLoadBalancer', 2);
  return "A Service's event was recorded and counted again.";
}

async function nodeEvent(controller: CloudController): Promise<string> {
  const node = await controller.addNode('initialized');
  await node.setMachine('gone');
  await node.event('DeletingNode');
  return "A node's event was recorded.";
}

const loadBalancer = scenario(
  {
    ids: {
      shared: 'cloud/load-balancer-with-shared-credentials',
      controller: 'cloud/load-balancer-with-controller-credentials',
    },
    loop: 'service',
    title: "A Service gets its load balancer's address and the provider's annotation",
    why: 'Otherwise the Service stays pending, while a balancer may exist and be paid for.',
    fix: "Let the service loop patch services/status, and the provider's own account patch services.",
    reference: OCCM_REPORT,
  },
  async ({ controller, expect }) => {
    const service = await controller.addService(80);

    const { addresses, annotatedId, balancer } = await service.provisioned();

    expect(addresses, "the Service's addresses").toEqual([balancer.address]);
    if (!controller.annotates) return `The Service got the address ${balancer.address}.`;
    expect(annotatedId, "the provider's annotation").toBe(balancer.id);
    return `The Service got the address ${balancer.address} and the provider's annotation.`;
  },
);

const loadBalancerFollows = scenario(
  {
    ids: {
      shared: 'cloud/load-balancer-follows-its-service-with-shared-credentials',
      controller: 'cloud/load-balancer-follows-its-service-with-controller-credentials',
    },
    loop: 'service',
    title: "A load balancer follows a change of its Service's port",
    why: 'Otherwise traffic goes on arriving at a port that nothing serves.',
    fix: 'Let the controller list and watch services.',
  },
  async ({ controller, expect }) => {
    const service = await controller.addService(80);
    const { balancer } = await service.provisioned();

    await service.changePort(8080);

    expect(await service.changedFrom(balancer), 'the balancer').toEqual({ ...balancer, ports: [8080] });
    return 'The balancer moved from port 80 to 8080 and kept its address.';
  },
);

const loadBalancerIsDeleted = scenario(
  {
    ids: {
      shared: 'cloud/load-balancer-is-deleted-with-shared-credentials',
      controller: 'cloud/load-balancer-is-deleted-with-controller-credentials',
    },
    loop: 'service',
    title: 'A deleted Service goes, and takes its load balancer along',
    why: 'Otherwise the balancer is paid for, or the Service and its namespace never finish deleting.',
    fix: 'Let the service loop patch services/status: that is how it removes its finalizer.',
  },
  async ({ controller }) => {
    const service = await controller.addService(80);
    await service.provisioned();

    await service.delete();

    return 'The balancer left the cloud, and the Service was released.';
  },
);

const nodeIsInitialized = scenario(
  {
    ids: {
      shared: 'cloud/node-is-initialized-with-shared-credentials',
      controller: 'cloud/node-is-initialized-with-controller-credentials',
    },
    loop: 'node',
    title: 'A new node loses the uninitialized taint and gets its identity in the cloud',
    why: 'No workload runs on a node that keeps the taint, and nothing reaches one that has no address.',
    fix: 'Let the node loop update nodes and patch nodes/status.',
    reference: 'https://github.com/k3s-io/cluster-api-k3s/issues/89',
  },
  async ({ controller, expect }) => {
    const node = await controller.addNode('new');

    expect(await node.initialized(), 'the node').toMatchObject({
      providerId: `seatrial://${node.name}`,
      labels: { 'topology.kubernetes.io/zone': 'sea-1', 'node.kubernetes.io/instance-type': 'dinghy' },
      addresses: ['198.51.100.1'],
    });
    return 'The taint went, and the node got its provider id, zone, type and address.';
  },
);

const stoppedNodeIsTainted = scenario(
  {
    ids: {
      shared: 'cloud/stopped-node-is-tainted-with-shared-credentials',
      controller: 'cloud/stopped-node-is-tainted-with-controller-credentials',
    },
    loop: 'node-lifecycle',
    title: 'A node whose machine is stopped gets the shutdown taint',
    why: 'The taint is how the cluster tells a machine that is off from one that it cannot reach.',
    fix: 'Let the node lifecycle loop get and patch nodes.',
  },
  async ({ controller }) => {
    const node = await controller.addNode('initialized');

    await node.setMachine('stopped');

    await node.tainted('node.cloudprovider.kubernetes.io/shutdown');
    return 'The node got the shutdown taint once its machine was stopped.';
  },
);

const nodeIsRemoved = scenario(
  {
    ids: {
      shared: 'cloud/node-is-removed-with-shared-credentials',
      controller: 'cloud/node-is-removed-with-controller-credentials',
    },
    loop: 'node-lifecycle',
    title: 'A node whose machine is gone is removed',
    why: 'Otherwise its stateful pods and their volumes stay bound to a machine that will never return.',
    fix: 'Let the node lifecycle loop delete nodes.',
  },
  async ({ controller }) => {
    const node = await controller.addNode('initialized');

    await node.setMachine('gone');

    await node.removed();
    return 'The Node was deleted once its machine was gone.';
  },
);

const routesFollowNodes = scenario(
  {
    ids: {
      shared: 'cloud/routes-follow-nodes-with-shared-credentials',
      controller: 'cloud/routes-follow-nodes-with-controller-credentials',
    },
    loop: 'route',
    title: "The cloud routes a node's pod range for as long as the node exists",
    why: 'Without the route, pods cannot be reached from other nodes. Until it is reported, the node may take no pods.',
    fix: 'Let the route loop patch nodes/status.',
  },
  async ({ controller }) => {
    const node = await controller.addNode('initialized');

    const range = await node.routed();
    await node.leave();

    return `${range} was routed to the node and its network marked available; the route went with the node.`;
  },
);

const leaderIsElected = scenario(
  {
    ids: {
      shared: 'cloud/leader-is-elected-with-shared-credentials',
      controller: 'cloud/leader-is-elected-with-controller-credentials',
    },
    loop: 'election',
    title: 'The cloud controller takes its lease and renews it',
    why: 'A controller that never leads looks healthy and does nothing.',
    fix: "Let the pod's account get, create and update its lease, which is in kube-system wherever the pod runs.",
    reference: LEASE_REPORT,
  },
  async ({ controller }) => `It took the lease ${await controller.leading()} and renewed it.`,
);

const eventsAreRecorded = scenario(
  {
    ids: {
      shared: 'cloud/events-are-recorded-with-shared-credentials',
      controller: 'cloud/events-are-recorded-with-controller-credentials',
    },
    title: 'Events about Services and nodes are recorded, also when they repeat',
    why: 'Events are the only place where a user can read why a Service is pending.',
    fix: 'Let each loop create and patch events, in every namespace.',
  },
  async ({ controller }) => {
    const { off } = controller;
    const seen = await Promise.all([
      ...(off.service ? [] : [serviceEvents(controller)]),
      ...(off['node-lifecycle'] ? [] : [nodeEvent(controller)]),
    ]);
    return seen.join(' ') || unsupported(`${off.service} ${off['node-lifecycle']}`);
  },
);

const metricsCanBeScraped = scenario(
  {
    ids: {
      shared: 'cloud/metrics-can-be-scraped-with-shared-credentials',
      controller: 'cloud/metrics-can-be-scraped-with-controller-credentials',
    },
    title: 'A caller that may read metrics gets them',
    why: 'The controller asks the API server about each caller. If it may not, every scrape fails.',
    fix: "Let the pod's account create tokenreviews and subjectaccessreviews, as system:auth-delegator does.",
  },
  async ({ controller, advise }) => {
    const scrape = (await controller.scrape()) ?? unsupported('The installation turns its listener off.');

    if (!scrape.offered) {
      for (const { facts } of scrape.refusals) advise(`To serve metrics, it would need to ${facts?.['request']}.`);
      unsupported(`It does not offer its listener to the cluster. In its pod, /metrics answered ${scrape.authorized}.`);
    }
    if (scrape.anonymous === 200) {
      advise("The cloud controller's metrics are open to anonymous callers.");
      return '/metrics answered 200 to a caller with no credentials.';
    }
    failOn(scrape.refusals);
    // A review that times out gives 401 or 500, and there was only one request.
    if (scrape.authorized !== 200 && scrape.authorized !== 403) {
      throw new Error(`/metrics answered ${scrape.authorized}, and no request for a review was refused.`);
    }
    if (scrape.authorized === 403) {
      fail({
        key: `metrics: ${scrape.authorized}`,
        summary: `A caller that may read /metrics was answered with ${scrape.authorized}.`,
      });
    }
    return `/metrics answered 200 to a caller that may read it, and ${scrape.anonymous} to an anonymous one.`;
  },
);

export const scenarios = [
  loadBalancer,
  loadBalancerFollows,
  loadBalancerIsDeleted,
  nodeIsInitialized,
  stoppedNodeIsTainted,
  nodeIsRemoved,
  routesFollowNodes,
  leaderIsElected,
  eventsAreRecorded,
  metricsCanBeScraped,
];
