import { isServed, permissionTo, SIGNING_REQUESTS, withFlags } from '../../../harness/sdk/index.ts';
import type { Call, Change, Fixtures } from '../../../harness/sdk/index.ts';
import { UNINITIALIZED } from '../diagnosis/real-nodes.ts';

type Retarget = NonNullable<Change['target']>;

/** The empty id takes the place of kind's own. */
export const withExternalProvider: Retarget = withFlags('kubelet', '--cloud-provider=external', '--provider-id=');

/** Kubelets ask the cluster for their serving certificates, and the API server verifies them. */
export const withVerifiedKubelets: Retarget = (target) =>
  withFlags(
    'apiServer',
    '--kubelet-certificate-authority=/etc/kubernetes/pki/ca.crt',
  )(withFlags('kubelet', '--rotate-server-certificates=true')(target));

/** What it makes has none of seatrial's labels, and so counts as the cluster's own. */
export async function request({ kube }: Fixtures, call: Call): Promise<void> {
  const reply = await kube.call(call);
  if (!isServed(reply)) throw new Error(`Could not ${reply.request}: ${reply.status} ${reply.message}`);
}

export function approve(fixtures: Fixtures, name: string): Promise<void> {
  const body = { status: { conditions: [{ type: 'Approved', status: 'True', reason: 'Seatrial' }] } };
  return request(fixtures, { ...permissionTo('patch', `${SIGNING_REQUESTS}/approval`), name, body });
}

export function giveProviderId(fixtures: Fixtures, name: string): Promise<void> {
  return request(fixtures, {
    ...permissionTo('patch', 'nodes'),
    name,
    body: { spec: { providerID: `acme:///zone-a/${name}` } },
  });
}

/** With the version that was read, so that no taint that has gone since comes back. */
export async function removeTaint({ kube, waitFor }: Fixtures, name: string): Promise<void> {
  await waitFor(`the taint ${UNINITIALIZED} to be taken off ${name}`, async () => {
    const { metadata, spec } = (await kube.get({ apiVersion: 'v1', kind: 'Node', name })) ?? {};
    const taints = spec?.taints?.filter(({ key }) => key !== UNINITIALIZED);
    const body = { metadata: { resourceVersion: metadata?.resourceVersion }, spec: { taints } };
    return isServed(await kube.call({ ...permissionTo('patch', 'nodes'), name, body }));
  });
}
