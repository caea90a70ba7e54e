import { check, failOn, type Finding } from '../../harness/sdk/index.ts';
import type { KubeletAnswer } from './diagnosis/kubelet-answers.ts';
import type { Kubelets } from './fixtures/kubelets.ts';
import { nodesRegister, requestsAreAuthorized } from './identity.check.ts';
import { nodesCanRead } from './own-work.check.ts';

const REFERENCE = 'https://kubernetes.io/docs/reference/access-authn-authz/kubelet-authn-authz/';
const HAS_CERTIFICATE = 'nodes/kubelets-have-serving-certificates';
const DEFAULT_READ_ONLY_PORT = 10255;

/** What the API server says of a connection that it could not make, and the fix for it. The first match counts. */
const CONNECTION_FIXES: [RegExp, string][] = [
  [
    /No agent available|failed to find Session/i,
    "The API server's tunnel to the nodes has no agent. Start the konnectivity agents, and let them reach their server.",
  ],
  [
    /remote error: tls: internal error/,
    'The kubelet has no serving certificate. Approve its request to the signer kubernetes.io/kubelet-serving.',
  ],
  [
    /remote error: tls: .*certificate/,
    "The kubelet rejects the API server's --kubelet-client-certificate. Issue it from the CA in the kubelets' clientCAFile.",
  ],
  [
    /x509: |failed to verify certificate/,
    "Give the kubelet a current serving certificate for its address, from the API server's --kubelet-certificate-authority.",
  ],
  [
    /no preferred addresses/,
    "Give the Node an address of a type in the API server's --kubelet-preferred-address-types.",
  ],
  [
    /dial tcp|while dialing/,
    "Open the kubelets' port to the API server, and check its --kubelet-preferred-address-types.",
  ],
];

function connectionFix(message: string): string | undefined {
  return CONNECTION_FIXES.find(([words]) => words.test(message))?.[1];
}

export function whyNotRelayed({ node, outcome, message }: KubeletAnswer): Finding[] {
  if (outcome === 'served') return [];
  const effect = `The API server cannot get logs from the kubelet of ${node}, or run commands through it`;
  if (outcome !== 'forbidden') {
    const fix =
      outcome === 'unauthenticated'
        ? "Give the API server a --kubelet-client-certificate from the CA in the kubelets' clientCAFile."
        : connectionFix(message);
    const facts = { answer: message, ...(fix === undefined && { see: "the API server's log and the kubelet's" }) };
    return [{ key: `kubelet-api: the API server finds it ${outcome}`, summary: `${effect}.`, facts, fix }];
  }
  const [, user = 'unknown', verb = 'get'] = /user=([^,]*), verb=(\w+)/.exec(message) ?? [];
  return [
    {
      key: `kubelet-api: refuses ${user} nodes/proxy`,
      summary: `${effect}: ${user} may not ${verb} nodes/proxy.`,
      facts: { who: user, request: `${verb} nodes/proxy`, answer: message },
      fix: `kubectl create clusterrolebinding apiserver-to-kubelet --clusterrole=system:kubelet-api-admin --user=${user}`,
    },
  ];
}

export const apiServerReachesKubelets = check(
  {
    id: 'node-auth/api-server-reaches-kubelets',
    title: 'Every kubelet takes requests for logs and exec from the API server',
    why: 'Otherwise pods run, and kubectl logs, exec and port-forward all fail.',
    fix: "Bind the user of the API server's kubelet client certificate to system:kubelet-api-admin.",
    reference: 'https://github.com/kubernetes/kops/issues/5706',
    needs: ['kubernetes'],
    dependsOn: [
      nodesRegister.id,
      HAS_CERTIFICATE,
      'nodes/kubelet-certificates-are-valid',
      'nodes/addresses-are-usable',
      'nodes/uninitialized-taint-is-removed',
    ],
  },
  async ({ kubelets }) => {
    const asked = kubelets.nodes.flatMap((node) => [
      kubelets.askThroughApiServer(node, 'logs'),
      kubelets.askThroughApiServer(node, 'exec'),
    ]);
    failOn((await Promise.all(asked)).flatMap(whyNotRelayed));
    return `The kubelets of ${kubelets.nodes.join(', ')} accepted the API server's requests for logs and exec.`;
  },
);

/** One finding for all the nodes that served the request. `does` completes "The kubelet …". */
function served(answers: KubeletAnswer[], { key, does, fix }: Record<'key' | 'does' | 'fix', string>): Finding[] {
  const open = answers.filter(({ outcome }) => outcome === 'served');
  const seen = open.map(({ node, message }) => `${node}: ${message}`).join('\n');
  const summary = `The kubelet on ${open.map(({ node }) => node).join(', ')} ${does}.`;
  return open.length === 0 ? [] : [{ key, summary, facts: { seen }, fix }];
}

async function askEach(kubelets: Kubelets, caller: 'anonymous' | 'account with no role'): Promise<KubeletAnswer[]> {
  const answers = await Promise.all(kubelets.nodes.map((node) => kubelets.askDirectly(node, caller)));
  const silent = answers.find(({ outcome }) => outcome === 'unreachable');
  if (silent) throw new Error(`The kubelet of ${silent.node} did not answer on its own node: ${silent.message}`);
  return answers;
}

/** Silence shows a closed port only where the kubelet does not say that it has one: a policy may drop our request. */
async function askReadOnlyPort(kubelets: Kubelets, node: string): Promise<KubeletAnswer & { hasSettings: boolean }> {
  const settings = await kubelets.settings(node);
  const port = settings?.readOnlyPort;
  const answer = await kubelets.askReadOnlyPort(node, port || DEFAULT_READ_ONLY_PORT);
  if (!port || answer.outcome !== 'unreachable') return { ...answer, hasSettings: settings !== undefined };
  throw new Error(`The kubelet of ${node} has the readOnlyPort ${port}, and did not answer there: ${answer.message}`);
}

export const kubeletRefusesAnonymous = check(
  {
    id: 'node-auth/kubelet-refuses-anonymous-requests',
    title: 'No kubelet serves a request that has no credentials',
    why: 'An open kubelet shows every pod on its node, and runs commands in them, for anyone who can reach it.',
    fix: 'Start kubelets from a configuration file: the defaults of their flags leave them open.',
    reference: REFERENCE,
    needs: ['kubernetes', 'kubelet-api'],
    dependsOn: [nodesRegister.id, requestsAreAuthorized.id, HAS_CERTIFICATE],
  },
  async ({ kubelets, advise }) => {
    const secure = await askEach(kubelets, 'anonymous');
    const plain = await Promise.all(kubelets.nodes.map((node) => askReadOnlyPort(kubelets, node)));
    failOn([
      ...served(secure, {
        key: 'kubelet-api: serves anonymous requests',
        does: 'serves a request with no credentials',
        fix: 'Set authentication.anonymous.enabled: false (--anonymous-auth=false).',
      }),
      ...served(plain, {
        key: 'kubelet-api: the read-only port is open',
        does: 'has its read-only port open, which takes requests without authentication',
        fix: 'Set readOnlyPort: 0 (--read-only-port=0).',
      }),
    ]);
    for (const { node } of secure.filter(({ outcome }) => outcome === 'forbidden')) {
      advise(`The kubelet of ${node} accepts anonymous requests, and only authorization stops them.`);
    }
    const refused = `The kubelets of ${kubelets.nodes.join(', ')} refused an anonymous request`;
    const unknown = plain.filter(({ hasSettings }) => !hasSettings).map(({ node }) => node);
    if (unknown.length === 0) return `${refused}, and have no read-only port.`;
    advise(
      `The kubelet's settings on ${unknown.join(', ')} cannot be read, so a read-only port other than ${DEFAULT_READ_ONLY_PORT} would go unseen.`,
    );
    return `${refused}, and served none on the port ${DEFAULT_READ_ONLY_PORT}.`;
  },
);

async function unauthorizedCaller(kubelets: Kubelets, answer: KubeletAnswer): Promise<Finding[]> {
  if (answer.outcome === 'forbidden') return [];
  const mode = (await kubelets.settings(answer.node))?.authorizationMode;
  if (mode === 'AlwaysAllow') {
    return [
      {
        key: 'kubelet-api: has no authorization',
        summary: `The kubelet of ${answer.node} serves whoever it can authenticate.`,
        facts: { setting: 'authorization.mode: AlwaysAllow', seen: answer.message },
      },
    ];
  }
  // A kubelet that takes no tokens has not shown what it does with a caller whom it knows.
  if (answer.outcome !== 'served' && mode === undefined) {
    throw new Error(`The kubelet of ${answer.node} takes no tokens, and its settings could not be read.`);
  }
  return served([answer], {
    key: 'kubelet-api: serves any service account',
    does: 'serves a service account that has no role of its own',
    fix: 'Grant nodes/proxy and nodes/pods to no group that every service account is in.',
  });
}

export const kubeletAuthorizes = check(
  {
    id: 'node-auth/kubelet-authorizes-its-callers',
    title: 'No kubelet serves a caller who has no role',
    why: 'Otherwise the token of any pod, or the certificate of any node, runs commands in every pod.',
    fix: 'Set authorization.mode: Webhook (--authorization-mode=Webhook).',
    reference: REFERENCE,
    needs: ['kubernetes', 'kubelet-api'],
    dependsOn: [requestsAreAuthorized.id, nodesCanRead.id, apiServerReachesKubelets.id],
  },
  async ({ kubelets }) => {
    const answers = await askEach(kubelets, 'account with no role');
    failOn((await Promise.all(answers.map((answer) => unauthorizedCaller(kubelets, answer)))).flat());
    const outcomes = answers.map(({ node, outcome }) => `${outcome} on ${node}`);
    return `A service account with no role was ${outcomes.join(', ')}.`;
  },
);
