import type { Fixtures } from '../../harness/sdk/index.ts';
import type { Kubelet } from './diagnosis/kubelet-requests.ts';
import type { Grants } from './fixtures/grants.ts';
import type { Attempt, NodeStage } from './fixtures/node-access.ts';
import type { NodeAction } from './fixtures/node-actions.ts';
import { kubeletIdentities, requireKnownGroups } from './identity.check.ts';

export interface ActingKubelets {
  kubelets: Kubelet[];
  access: NodeStage;
  /** Shared, so that all the checks need one reading of the bindings. */
  grants: Grants;
}

/** What every check that acts as a kubelet shares. */
export async function actingAsKubelets({ once, nodeAccess, grants }: Fixtures): Promise<ActingKubelets> {
  const seen = await once(kubeletIdentities);
  requireKnownGroups(seen);
  return { kubelets: seen, access: await nodeAccess.arrange(seen), grants };
}

export async function attemptAll(access: NodeStage, actions: NodeAction[]): Promise<Attempt[]> {
  return (await Promise.all(actions.map((action) => access.attempt(action)))).flat();
}

/** A node's registration under its own name meets its Node in storage, and so only after admission has let it through. */
export function wasServed({ status, message }: Attempt): boolean {
  return status < 300 || (status === 409 && /^nodes "[^"]+" already exists/.test(message));
}

/** Admission answers 403 too, and so does a refused impersonation. Neither has these words. */
export function wasUnauthorized({ status, message, kubelet }: Attempt): boolean {
  return status === 403 && message.includes(`User "${kubelet.user}" cannot `);
}

/** An answer that is neither the promised one nor its opposite gives no verdict. */
export function requireClear(attempts: Attempt[], isClear: (attempt: Attempt) => boolean): void {
  const unclear = attempts.find((attempt) => !isClear(attempt));
  if (!unclear) return;
  const { kubelet, action, status, message } = unclear;
  const answer = unclear.refusedByPolicy ? 'a policy or quota refused the request first:' : `the answer was ${status}`;
  throw new Error(`Could not tell whether ${kubelet.user} may ${action}: ${answer} ${message}`);
}

export function servedText({ kubelet, request, status }: Attempt): string {
  return `${kubelet.user}: ${request} (${status === 409 ? 'admitted, then 409 since the Node exists' : status})`;
}

export function eachKubelet(
  { kubelets }: ActingKubelets,
  verdict: 'allowed' | 'refused',
  actions: NodeAction[],
): string {
  const users = [...new Set(kubelets.map(({ user }) => user))].join(', ');
  return `As ${users}, ${verdict}: ${actions.join('; ')}.`;
}
