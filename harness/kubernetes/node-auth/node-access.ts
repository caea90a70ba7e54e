import type { Kubelet } from '../../checks/kubelets.ts';
import type { Attempt, NodeAccess, NodeAction, NodeStage } from '../../checks/node-access.ts';
import { notYet, type NotYet, type Scope } from '../../checks/scope.ts';
import { featureLacks } from '../features.ts';
import type { KubernetesSite } from '../site.ts';
import { Furnisher } from './belongings.ts';
import { answerIn, Caller, decide, type Call } from '../caller.ts';
import { nodeApplicant, signingRequest } from './certificates.ts';
import { nodeCalls } from './node-actions.ts';

/** One for each watch that feeds the Node authorizer's graph: pods, volumes and attachments. */
const SIGNS_OF_THE_GRAPH: NodeAction[] = [
  'read a secret of its pod',
  'read a volume of its pod',
  'read an attachment to itself',
];

interface Actor {
  kubelet: Kubelet;
  calls: (action: NodeAction) => Call;
}

async function furnish(site: KubernetesSite, scope: Scope, kubelets: Kubelet[]): Promise<Actor[]> {
  const furnisher = new Furnisher(site, scope);
  const unusedName = scope.nextName();
  const [shared, unused, { object }] = await Promise.all([
    furnisher.account(),
    furnisher.account(),
    signingRequest(unusedName, nodeApplicant(unusedName)),
  ]);
  const nodes = [...kubelets.map(({ node }) => node), ...(kubelets.length === 1 ? [await furnisher.madeUpNode()] : [])];
  const all = await Promise.all(nodes.map((node) => furnisher.belongings(node, shared)));
  return kubelets.map((kubelet) => {
    const own = all.find(({ node }) => node === kubelet.node);
    const foreign = all.find(({ node }) => node !== kubelet.node);
    if (!own || !foreign) throw new Error(`No objects were made for ${kubelet.node} and another node.`);
    const accounts = { shared, unused };
    return {
      kubelet,
      calls: nodeCalls(site.namespace, { own, foreign, accounts, unusedName, signingRequest: object }),
    };
  });
}

async function arrange(site: KubernetesSite, scope: Scope, kubelets: Kubelet[]): Promise<NodeStage> {
  const { api } = site;
  const actors = await furnish(site, scope, kubelets);
  const attempts = new Map<string, Attempt>();
  scope.keep('attempts.json', () => [...attempts.values()]);

  function attempt({ kubelet, calls }: Actor, action: NodeAction): Promise<Attempt> {
    const call = calls(action);
    const look = async (): Promise<Attempt | NotYet> => {
      const answer = answerIn(await new Caller(api, { impersonate: kubelet }).call(call));
      // Admission finds pods and nodes in a cache, which may not have them yet.
      if (answer.status === 404) return notYet(answer.message);
      const made = { ...answer, kubelet, action, authorization: () => decide(api, kubelet, call) };
      attempts.set(`${kubelet.node} ${action}`, made);
      return made;
    };
    return scope.until(`the API server to find what ${kubelet.node} needs to ${action}`, look, {
      limit: 'apiServerCache',
    });
  }

  async function untilRelated(actor: Actor, action: NodeAction): Promise<void> {
    const finding = {
      key: 'node authorizer: does not relate a pod to its node',
      summary: `The Node authorizer never let a node ${action}.`,
      facts: { who: actor.kubelet.user },
      fix: 'Give each kubelet the user system:node:<the name of its Node>.',
    };
    // The graph of a node by another name will never hold these objects.
    const certain = actor.kubelet.user !== `system:node:${actor.kubelet.node}`;
    await scope.until(
      'the Node authorizer to learn of a new pod',
      async () => {
        const { message } = await attempt(actor, action);
        return !message.includes('no relationship found') || notYet(message);
      },
      { limit: 'apiServerCache', diagnose: () => [{ finding, certain }] },
    );
  }

  await Promise.all(actors.flatMap((actor) => SIGNS_OF_THE_GRAPH.map((action) => untilRelated(actor, action))));
  return { attempt: (action) => Promise.all(actors.map((actor) => attempt(actor, action))), lacks: featureLacks(site) };
}

export function nodeAccess(site: KubernetesSite, scope: Scope): NodeAccess {
  return { arrange: (kubelets) => arrange(site, scope, kubelets) };
}
