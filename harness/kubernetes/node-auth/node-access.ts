import type { Kubelet } from '../../checks/kubelets.ts';
import type { Attempt, NodeAccess, NodeAction, NodeStage } from '../../checks/node-access.ts';
import { notYet, type NotYet, type Scope } from '../../checks/scope.ts';
import { skip } from '../../checks/verdict.ts';
import { whyNotImpersonated } from '../../diagnosis/callers.ts';
import { featureLacks } from '../features.ts';
import type { KubernetesSite } from '../site.ts';
import { isPolicyRefusal } from '../tenant.ts';
import { whoAmI } from '../who-am-i.ts';
import { Furnisher, type Belongings } from './belongings.ts';
import { answerIn, Caller, decide, type Call } from '../caller.ts';
import { nodeApplicant, signingRequest } from './certificates.ts';
import { nodeCalls } from './node-actions.ts';

/** One for each watch that feeds the Node authorizer's graph: pods, volumes and attachments. */
const SIGNS_OF_THE_GRAPH: NodeAction[] = [
  'read a secret of its pod',
  'read a volume of its pod',
  'read an attachment to itself',
];

/** What that graph must allow. Each of several API servers has a graph of its own, so any of these may come too early. */
const ALLOWED_BY_THE_GRAPH: NodeAction[] = [
  ...SIGNS_OF_THE_GRAPH,
  'list a secret of its pod by name',
  'read a ConfigMap of its pod',
  'read a claim of its pod',
  'get a token for its pod',
  'report on a claim of its pod',
];

interface Actor {
  kubelet: Kubelet;
  foreign: Belongings;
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
  const all = await Promise.all([
    ...kubelets.map(({ node }) => furnisher.ofNode(node, shared)),
    ...(kubelets.length === 1 ? [furnisher.ofMadeUpNode(shared)] : []),
  ]);
  const { podDefaults } = site.deployment;
  return kubelets.map((kubelet) => {
    const own = all.find(({ node }) => node === kubelet.node);
    const foreign = all.find(({ node }) => node !== kubelet.node);
    if (!own || !foreign) throw new Error(`No objects were made for ${kubelet.node} and another node.`);
    const accounts = { shared, unused };
    return {
      kubelet,
      foreign,
      calls: nodeCalls(site.namespace, { own, foreign, accounts, unusedName, signingRequest: object, podDefaults }),
    };
  });
}

/** Behind a front end that drops the headers, every attempt would be the administrator's. */
async function requireImpersonation({ api }: KubernetesSite, kubelets: Kubelet[]): Promise<void> {
  for (const kubelet of kubelets) {
    const seen = await whoAmI(new Caller(api, { impersonate: kubelet }));
    // Throws if it is the kubeconfig's own credentials that are not accepted.
    if (seen.status === 401) await api.core.readNode({ name: kubelet.node });
    const reason = whyNotImpersonated(kubelet, seen);
    if (reason !== undefined) skip(reason);
  }
}

async function arrange(site: KubernetesSite, scope: Scope, kubelets: Kubelet[]): Promise<NodeStage> {
  const { api } = site;
  await requireImpersonation(site, kubelets);
  const actors = await furnish(site, scope, kubelets);
  const attempts = new Map<string, Attempt>();
  scope.keep('attempts.json', () => [...attempts.values()]);

  function send({ kubelet, foreign, calls }: Actor, action: NodeAction): Promise<Attempt> {
    const look = async (): Promise<Attempt | NotYet> => {
      const call = calls(action);
      const answer = answerIn(await new Caller(api, { impersonate: kubelet }).call(call));
      // Admission finds pods and nodes in a cache, which may not have them yet.
      if (answer.status === 404) {
        await foreign.restore?.();
        return notYet(answer.message);
      }
      const refusedByPolicy = isPolicyRefusal(answer.message);
      const made = { ...answer, kubelet, action, refusedByPolicy, authorization: () => decide(api, kubelet, call) };
      attempts.set(`${kubelet.node} ${action}`, made);
      return made;
    };
    return scope.until(`the API server to find what ${kubelet.node} needs to ${action}`, look, {
      limit: 'apiServerCache',
    });
  }

  function attempt(actor: Actor, action: NodeAction): Promise<Attempt> {
    if (!ALLOWED_BY_THE_GRAPH.includes(action)) return send(actor, action);
    const { node, user } = actor.kubelet;
    const finding = {
      key: 'node authorizer: does not relate a pod to its node',
      summary: `The Node authorizer never let the kubelet of ${node} ${action}.`,
      facts: { who: user },
      fix: 'Give each kubelet the user system:node:<the name of its Node>.',
    };
    // The graph of a node by another name will never hold these objects.
    const certain = user !== `system:node:${node}`;
    return scope.until(
      'the Node authorizer to learn of a new pod',
      async () => {
        const made = await send(actor, action);
        return made.message.includes('no relationship found') ? notYet(made.message) : made;
      },
      { limit: 'apiServerCache', diagnose: () => [{ finding, certain, unproven: !certain }] },
    );
  }

  await Promise.all(actors.flatMap((actor) => SIGNS_OF_THE_GRAPH.map((action) => attempt(actor, action))));
  return { attempt: (action) => Promise.all(actors.map((actor) => attempt(actor, action))), lacks: featureLacks(site) };
}

export function nodeAccess(site: KubernetesSite, scope: Scope): NodeAccess {
  return { arrange: (kubelets) => arrange(site, scope, kubelets) };
}
