import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import type { Bootstrap, NodeCertificate } from '../../checks/bootstrap.ts';
import type { Identity } from '../../checks/grants.ts';
import { notYet, type Scope, type Suspicion } from '../../checks/scope.ts';
import { fail } from '../../checks/verdict.ts';
import { joiningGroup, permissionText, permissionTo, tokenIdentity } from '../../diagnosis/bindings.ts';
import { missingBinding, TOKENS_ARE_NOT_ACCEPTED } from '../../diagnosis/node-certificates.ts';
import type { KubernetesSite } from '../site.ts';
import { answerIn, Caller, decide, isServed, type KeyPair, type Reply } from '../caller.ts';
import { certificateOf, issueCertificate, nodeApplicant, SIGNING_REQUESTS, signingRequest } from './certificates.ts';
import { readBindings } from './grants.ts';

const KUBEADM_GROUP = 'system:bootstrappers:kubeadm:default-node-token';
const WHO_AM_I = { ...permissionTo('create', 'selfsubjectreviews.authentication.k8s.io'), body: {} };
const whoAmISchema = z.object({
  status: z.object({ userInfo: z.object({ username: z.string(), groups: z.array(z.string()) }) }),
});

type Approval = 'nodeclient' | 'selfnodeclient';

function nodeIdentity(node: string): Identity {
  return { user: `system:node:${node}`, groups: ['system:nodes', 'system:authenticated'] };
}

export function bootstrap({ api }: KubernetesSite, scope: Scope): Bootstrap {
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
    const reply = await submit(request.object);
    if (reply.status === 401 || reply.status === 403) {
      fail({
        key: `certificate: the request is refused with ${reply.status}`,
        summary: 'A request for a node certificate was refused.',
        facts: { request: reply.request, answer: reply.message },
      });
    }
    if (!isServed(reply)) throw new Error(`Could not ${reply.request}: ${reply.status} ${reply.message}`);
    return held(node, await certificateOf(api, scope, request, unapproved));
  }

  function held(node: string, keyPair: KeyPair): NodeCertificate {
    const holder = new Caller(api, keyPair);
    return {
      node,
      async identity() {
        const reply = await holder.call(WHO_AM_I);
        if (reply.status === 401) {
          fail({
            key: 'certificate: not trusted',
            summary: 'The API server does not accept a node certificate that the cluster has just issued.',
            fix: "Put the CA of the controller manager's signer in the API server's --client-ca-file.",
          });
        }
        const { username, groups } = (await holder.read(WHO_AM_I, whoAmISchema)).status.userInfo;
        return { user: username, groups };
      },
      async register() {
        const body = { metadata: { name: node } };
        return answerIn(await holder.call({ ...permissionTo('create', 'nodes'), query: { dryRun: 'All' }, body }));
      },
      renew: () =>
        obtain(
          node,
          (body) => holder.call({ ...permissionTo('create', SIGNING_REQUESTS), body }),
          () => unbound(nodeIdentity(node), 'selfnodeclient', 'system:nodes'),
        ),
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
    await scope.until(
      'the API server to accept a new bootstrap token',
      async () => (await bearer.call(WHO_AM_I)).status !== 401 || notYet('401 Unauthorized'),
      {
        limit: 'apiServerCache',
        intervalMs: 250,
        diagnose: () => [{ finding: TOKENS_ARE_NOT_ACCEPTED, certain: false }],
      },
    );
    return { bearer, identity: tokenIdentity(group, `system:bootstrap:${id}`) };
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
        if (reply.status !== 403 || (await decide(api, identity, ask)).allowed) return reply;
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
