import { randomBytes } from 'node:crypto';
import type { Bootstrap, NodeCertificate } from '../../checks/bootstrap.ts';
import type { Finding } from '../../checks/finding.ts';
import type { Identity } from '../../checks/grants.ts';
import { notYet, type Scope, type Suspicion } from '../../checks/scope.ts';
import { fail } from '../../checks/verdict.ts';
import { joiningGroup, permissionText, permissionTo, tokenIdentity } from '../../diagnosis/bindings.ts';
import { missingBinding } from '../../diagnosis/node-certificates.ts';
import type { KubernetesSite } from '../site.ts';
import { answerIn, Caller, decide, isServed, type KeyPair, type Reply } from '../caller.ts';
import { isPolicyRefusal, policyAdvice } from '../tenant.ts';
import { holderOf, untilAccepted } from './arrival.ts';
import { certificateOf, issueCertificate, nodeApplicant, SIGNING_REQUESTS, signingRequest } from './certificates.ts';
import { readBindings } from './grants.ts';

const KUBEADM_GROUP = 'system:bootstrappers:kubeadm:default-node-token';

type Approval = 'nodeclient' | 'selfnodeclient';

function nodeIdentity(node: string): Identity {
  return { user: `system:node:${node}`, groups: ['system:nodes', 'system:authenticated'] };
}

/** By the API server's authorizers or admission plugins, and not by a front end or somebody's policy. */
function isRefusal({ status, message }: Reply): boolean {
  return status === 403 && message.includes(' is forbidden: ') && !isPolicyRefusal(message);
}

function refused(status: 401 | 403): Finding {
  return {
    key: `certificate: the request is refused with ${status}`,
    summary: 'A request for a node certificate was refused.',
  };
}

function unclear({ request, status, message }: Reply): Error {
  return new Error(`Could not ${request}: ${status} ${message}${policyAdvice(message)}`);
}

export function bootstrap(site: KubernetesSite, scope: Scope): Bootstrap {
  const { api } = site;

  /** Asks what the approver asks. */
  async function unbound(identity: Identity, approval: Approval, group: string): Promise<Suspicion | undefined> {
    const permission = permissionTo('create', `${SIGNING_REQUESTS}/${approval}`);
    if ((await decide(api, identity, permission)).allowed) return undefined;
    return { finding: missingBinding(approval, group, permissionText(permission)), certain: true };
  }

  /** Submits a request for the node's certificate, and waits for it. */
  async function obtain(
    node: string,
    submit: (body: object) => Promise<Reply>,
    unapproved: () => Promise<Suspicion | undefined>,
  ): Promise<NodeCertificate> {
    const request = await signingRequest(scope.nextName(), nodeApplicant(node));
    scope.defer(() => api.remove(request.object));
    const body = { ...request.object, metadata: { name: request.name, labels: api.labels } };
    // The credentials have been accepted once, but another API server may not know a new token yet.
    const reply = await scope.until(
      `the API server to accept the credentials that ask for the certificate of ${node}`,
      async () => {
        const answer = await submit(body);
        return answer.status === 401 ? notYet('401 Unauthorized') : answer;
      },
      { limit: 'apiServerCache', intervalMs: 250, diagnose: () => [{ finding: refused(401), certain: false }] },
    );
    if (isRefusal(reply)) fail({ ...refused(403), facts: { request: reply.request, answer: reply.message } });
    // Nothing else has this name, so a 409 means that the request arrived twice.
    if (!isServed(reply) && reply.status !== 409) throw unclear(reply);
    return held(node, await certificateOf(api, scope, request, unapproved));
  }

  function held(node: string, keyPair: KeyPair): NodeCertificate {
    const holder = new Caller(api, keyPair);
    return {
      node,
      identity: () => holderOf(api, keyPair),
      async register() {
        // Without our labels: NodeRestriction lets a node set none under kubernetes.io.
        const body = { metadata: { name: node } };
        const reply = await holder.call({ ...permissionTo('create', 'nodes'), query: { dryRun: 'All' }, body });
        if (!isServed(reply) && !isRefusal(reply)) throw unclear(reply);
        return answerIn(reply);
      },
      async renew() {
        await holderOf(api, keyPair);
        return obtain(
          node,
          (body) => holder.call({ ...permissionTo('create', SIGNING_REQUESTS), body }),
          () => unbound(nodeIdentity(node), 'selfnodeclient', 'system:nodes'),
        );
      },
    };
  }

  async function newToken(group: string): Promise<{ bearer: Caller; identity: Identity }> {
    const id = randomBytes(3).toString('hex');
    const secret = randomBytes(8).toString('hex');
    const metadata = { name: `bootstrap-token-${id}`, namespace: 'kube-system' };
    await api.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata,
      type: 'bootstrap.kubernetes.io/token',
      stringData: {
        'token-id': id,
        'token-secret': secret,
        'usage-bootstrap-authentication': 'true',
        expiration: new Date(Date.now() + 3_600_000).toISOString(),
        ...(group !== 'system:bootstrappers' && { 'auth-extra-groups': group }),
      },
    });
    scope.defer(() => api.remove({ apiVersion: 'v1', kind: 'Secret', metadata }));
    const bearer = new Caller(api, { token: `${id}.${secret}` });
    const identity = tokenIdentity(group, `system:bootstrap:${id}`);
    await untilAccepted(site, scope, bearer, identity.user);
    return { bearer, identity };
  }

  return {
    async group() {
      const bound = joiningGroup(await readBindings(api));
      if (bound !== undefined) return bound;
      // kubeadm joins nodes by token, whatever has become of its bindings.
      const fieldSelector = 'metadata.name=kubeadm-config';
      const { items } = await api.core.listNamespacedConfigMap({ namespace: 'kube-system', fieldSelector });
      return items.length > 0 ? KUBEADM_GROUP : undefined;
    },

    async join(group) {
      const { bearer, identity } = await newToken(group);
      const ask = permissionTo('create', SIGNING_REQUESTS);
      const unapproved = (): Promise<Suspicion | undefined> => unbound(identity, 'nodeclient', group);
      const submit = async (body: object): Promise<Reply> => {
        const reply = await bearer.call({ ...ask, body });
        if (!isRefusal(reply) || (await decide(api, identity, ask)).allowed) return reply;
        const next = await unapproved();
        return fail(missingBinding('ask', group, reply.request), ...(next ? [next.finding] : []));
      };
      return obtain(scope.nextName(), submit, unapproved);
    },

    approvesRenewals: async () => !(await unbound(nodeIdentity(scope.name), 'selfnodeclient', 'system:nodes')),

    async issue() {
      const node = scope.nextName();
      return held(node, await issueCertificate(api, scope, nodeApplicant(node)));
    },
  };
}
