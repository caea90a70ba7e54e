import { PatchStrategy, setHeaderOptions, type V1Node, type V1NodeStatus } from '@kubernetes/client-node';
import type { CloudNode } from '../../checks/cloud.ts';
import { notYet } from '../../checks/scope.ts';
import { LOOPS } from '../../diagnosis/cloud-needs.ts';
import type { Work } from '../../diagnosis/cloud-refusals.ts';
import type { Installation } from './installation.ts';

const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';
const INSTANCE = 'cloud.seatrial.test/instance';

/** Other cloud controllers would act on the library's taints, so ours renames them on the way. See its disguise.go. */
function disguised(taint: string): string {
  return taint.replace('node.cloudprovider.kubernetes.io/', 'node.cloud.seatrial.test/');
}

/** Another cloud controller deletes a Node that it does not know, unless the Node is Ready. */
function heartbeat(): V1NodeStatus {
  return { conditions: [{ type: 'Ready', status: 'True', reason: 'Seatrial', lastHeartbeatTime: new Date() }] };
}

function nodeWork(...requests: string[]): Work {
  return { requests: ['list nodes', ...requests], accounts: [LOOPS.node.account] };
}

const ROUTING: Work = { ...nodeWork('patch nodes/status'), accounts: [LOOPS.route.account] };

export async function addNode(
  installation: Installation,
  serial: number,
  state: 'new' | 'initialized',
): Promise<CloudNode> {
  const { site, view } = installation;
  const name = `${installation.name}-${serial}`;
  const node = { apiVersion: 'v1', kind: 'Node', metadata: { name } };
  const current = (): V1Node | undefined => view.nodes.get(name);
  const taints = (): string[] => current()?.spec?.taints?.map(({ key }) => key) ?? [];
  const route = (): string | undefined =>
    Object.entries(installation.ledger().routes).find(([, to]) => to === name)?.[0];
  // A controller manager that hands out ranges cannot restart while a node has a foreign one.
  const clusterGivesRanges = site.connection.nodes.some((real) => view.nodes.get(real.name)?.spec?.podCIDR);

  installation.defer(() => site.api.remove(node));
  // Created, not applied: only so does it have its status from the first moment.
  await site.api.create(
    installation.owned<V1Node>({
      status: heartbeat(),
      ...node,
      metadata: {
        name,
        annotations: { [INSTANCE]: 'running' },
        labels: {
          ...installation.labels,
          'node.kubernetes.io/exclude-from-external-load-balancers': '',
          'node.kubernetes.io/exclude-disruption': '',
        },
      },
      spec: {
        taints: ['cloud.seatrial.test/no-kubelet', ...(state === 'new' ? [disguised(UNINITIALIZED)] : [])].map(
          (key) => ({
            key,
            value: 'true',
            effect: 'NoSchedule',
          }),
        ),
        ...(state === 'initialized' && { providerID: `seatrial://${name}` }),
        ...(!clusterGivesRanges && { podCIDR: `198.18.${serial}.0/24` }),
      },
    }),
  );
  const merging = setHeaderOptions('Content-Type', PatchStrategy.StrategicMergePatch);
  // A beat that is lost is made up for by the next, and a Node that is gone needs none.
  const beat = (): void =>
    void site.api.core.patchNodeStatus({ name, body: { status: heartbeat() } }, merging).catch(() => {});
  const beating = setInterval(beat, 10_000).unref();
  installation.defer(async () => clearInterval(beating));
  await installation.shown('nodes', name);

  return {
    name,

    async initialized() {
      const untainted = {
        what: `the taint ${UNINITIALIZED} to go`,
        harm: `A new node kept the taint ${UNINITIALIZED}`,
      };
      await installation.until(
        { ...nodeWork('update nodes'), ...untainted },
        () => !taints().includes(disguised(UNINITIALIZED)) || notYet('the taint'),
      );
      const addressed = { what: "the node's address", harm: 'A new node never got its address' };
      return installation.until({ ...nodeWork('patch nodes/status'), ...addressed }, () => {
        const { metadata, spec, status } = current() ?? {};
        const addresses = status?.addresses?.map(({ address }) => address) ?? [];
        if (addresses.length === 0) return notYet('none');
        return { providerId: spec?.providerID, labels: metadata?.labels ?? {}, addresses };
      });
    },

    routed: () =>
      installation.until(
        { ...ROUTING, what: "the node's route", harm: "A node's network never became available" },
        () => {
          const range = current()?.spec?.podCIDR;
          if (range === undefined) return notYet('a node with no pod range');
          if (installation.ledger().routes[range] !== name) return notYet(`no route for ${range} in the cloud`);
          const condition = current()?.status?.conditions?.find(({ type }) => type === 'NetworkUnavailable');
          return condition?.status === 'False'
            ? range
            : notYet(`a route, and NetworkUnavailable ${condition?.status ?? 'unset'}`);
        },
      ),

    async leave() {
      await site.api.remove(node);
      await installation.until(
        { ...ROUTING, what: "a deleted node's route to go", harm: "A deleted node's route stayed" },
        () => route() === undefined || notYet(`a route for ${route()}`),
      );
    },

    async setMachine(machine) {
      await site.api.merge({ ...node, metadata: { name, annotations: { [INSTANCE]: machine } } });
    },

    async tainted(key) {
      await installation.until(
        {
          ...nodeWork('get nodes', 'patch nodes'),
          what: `the taint ${key}`,
          harm: `A node never got the taint ${key}`,
        },
        () => taints().includes(disguised(key)) || notYet(`the taints ${taints().join(', ')}`),
      );
    },

    async removed() {
      await installation.until(
        { ...nodeWork('delete nodes'), what: 'the Node to go', harm: 'A Node outlived its machine' },
        () => !current() || notYet('the Node'),
      );
    },

    event: (reason) => installation.event(name, reason, 1, nodeWork()),
  };
}
