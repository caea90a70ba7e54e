import { fail, failOn, type Fixtures } from '../../../harness/sdk/index.ts';
import { identityChanges } from '../../node-auth/diagnosis/identity-change.ts';

/** Requires that the node is heard from again as who it was, and returns that. `event` goes on from "Since". */
export type SameIdentity = (event: string) => Promise<string>;

async function ofKubelet({ kubelets }: Fixtures, node: string): Promise<SameIdentity> {
  const before = (await kubelets.identities()).filter((kubelet) => kubelet.node === node);
  return async (event) => {
    failOn(identityChanges(before, await kubelets.nextHeartbeats(before), event));
    return before[0]?.user ?? node;
  };
}

async function ofClient({ nomad }: Fixtures, node: string): Promise<SameIdentity> {
  const before = await nomad.client(node);
  return async (event) => {
    const after = await nomad.client(node);
    if (after.ID !== before.ID) {
      fail({
        key: 'client-identity-changed',
        summary: `Since ${event}, ${node} is another client to Nomad, and knows nothing of its allocations or their claims.`,
        facts: { before: before.ID, seen: after.ID },
        fix: "Put the client's data_dir and state_dir on a disk that is kept, and not under /tmp or /run.",
      });
    }
    return `the client ${before.ID.slice(0, 8)}`;
  };
}

/** Notes who the node is now. */
export function noteIdentity(fixtures: Fixtures, node: string): Promise<SameIdentity> {
  return (fixtures.cluster.platform === 'kubernetes' ? ofKubelet : ofClient)(fixtures, node);
}
