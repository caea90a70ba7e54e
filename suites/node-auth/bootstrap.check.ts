import { check, fail, unsupported } from '../../harness/sdk/index.ts';
import type { NodeCertificate } from './fixtures/bootstrap.ts';
import { nodesRegister } from './identity.check.ts';

const REFERENCE = 'https://kubernetes.io/docs/reference/access-authn-authz/kubelet-tls-bootstrapping/';
const ANOTHER_WAY = 'no binding is for a group of bootstrap tokens, and the cluster was not made by kubeadm';

/** A certificate is worth what the API server makes of it. Returns the user. */
async function requireNode(certificate: NodeCertificate): Promise<string> {
  const expected = `system:node:${certificate.node}`;
  const { user, groups } = await certificate.identity();
  if (user !== expected || !groups.includes('system:nodes')) {
    fail({
      key: 'certificate: not that of the node',
      summary: 'The certificate that was issued does not make its holder the node.',
      facts: { who: `${user}, in ${groups.join(', ')}`, expected: `${expected}, in system:nodes` },
    });
  }
  return user;
}

export const tokenJoins = check(
  {
    id: 'node-auth/bootstrap-token-joins-a-node',
    title: 'A bootstrap token gets a node certificate, with which the node can register',
    why: 'Otherwise the running nodes look healthy, and no new one can ever join.',
    fix: "Bind the tokens' group to system:node-bootstrapper, and to the ClusterRole that approves nodeclient requests.",
    reference: REFERENCE,
    needs: ['kubernetes', 'disposable'],
    dependsOn: [nodesRegister.id],
  },
  async ({ bootstrap }) => {
    const group = (await bootstrap.group()) ?? unsupported(`Nodes join another way: ${ANOTHER_WAY}.`);
    const certificate = await bootstrap.join(group);
    const user = await requireNode(certificate);

    const { request, status, message } = await certificate.register();
    if (status === 403) {
      fail({
        key: 'refused: system:node:* create nodes',
        summary: 'A node with a new certificate may not register.',
        facts: { who: user, request, answer: message },
        ...(message.includes(' cannot create resource ') && {
          fix: 'Start the API server with --authorization-mode=Node,RBAC.',
        }),
      });
    }
    return `A token in ${group} got the certificate of ${user}, which may register that node.`;
  },
);

export const certificateRenews = check(
  {
    id: 'node-auth/nodes-renew-their-certificates',
    title: 'A node gets its next certificate with the one that it has',
    why: 'Otherwise all is well until the first certificates expire, and then every node drops out.',
    fix: 'Bind system:nodes to the ClusterRole that approves selfnodeclient requests.',
    reference: REFERENCE,
    needs: ['kubernetes', 'disposable'],
    dependsOn: [nodesRegister.id],
  },
  async ({ bootstrap }) => {
    if (!(await bootstrap.approvesRenewals()) && (await bootstrap.group()) === undefined) {
      unsupported(`Nodes get their certificates another way: nothing approves their renewals, ${ANOTHER_WAY}.`);
    }
    const first = await bootstrap.issue();
    const user = await requireNode(await first.renew());
    return `${user} asked for its next certificate, and got one that the API server accepts.`;
  },
);
