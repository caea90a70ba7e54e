import type { Attempt, Fixtures, Grants, Kubelet, NodeAction, NodeStage } from '../../harness/checks/index.ts';

export interface Scene {
  kubelets: Kubelet[];
  stage: NodeStage;
  /** The scene's own, so that all its checks share one reading of the bindings. */
  grants: Grants;
}

/** The scene of every check that acts as a kubelet. */
export async function actingAsKubelets({ kubelets, nodeAccess, grants }: Fixtures): Promise<Scene> {
  const seen = await kubelets.identities();
  return { kubelets: seen, stage: await nodeAccess.arrange(seen), grants };
}

export async function attemptAll(stage: NodeStage, actions: NodeAction[]): Promise<Attempt[]> {
  return (await Promise.all(actions.map((action) => stage.attempt(action)))).flat();
}

export function wasServed({ status }: Attempt): boolean {
  return status < 300;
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
  throw new Error(`Could not tell whether ${kubelet.user} may ${action}: the answer was ${status} ${message}`);
}

export function servedText({ kubelet, request, status }: Attempt): string {
  return `${kubelet.user}: ${request} (${status})`;
}

export function eachKubelet({ kubelets }: Scene, verdict: 'allowed' | 'refused', actions: NodeAction[]): string {
  const users = [...new Set(kubelets.map(({ user }) => user))].join(', ');
  return `As ${users}, ${verdict}: ${actions.join('; ')}.`;
}
