import { failOn, notYet, type Finding, type Fixtures } from '../../../harness/sdk/index.ts';
import { agentKeepsExiting, refusedJoin, whyNotJoined } from './diagnosis.ts';

/** Waits for work that has its own time limits, and fails as soon as there is a cause for which it cannot end. */
async function awaitOrDiagnose<T>(
  { waitFor }: Fixtures,
  what: string,
  work: Promise<T>,
  cause: () => Promise<Finding | undefined>,
): Promise<T> {
  let hasEnded = false;
  void Promise.allSettled([work]).then(() => (hasEnded = true));
  await waitFor(what, () => hasEnded || notYet('it is under way'), {
    limit: 'check',
    diagnose: async () => [(await cause()) ?? []].flat().map((finding) => ({ finding, certain: true })),
  });
  return work;
}

export async function reboot(fixtures: Fixtures, node: string): Promise<void> {
  const { nodes, attach } = fixtures;
  attach(`agent-${node}.log`, () => nodes.agentLog(node));
  const earlier = await nodes.agentLog(node);
  // A node that is down has no log to read.
  const cause = async (): Promise<Finding | undefined> =>
    agentKeepsExiting(node, earlier, await nodes.agentLog(node).catch(() => ''));
  await awaitOrDiagnose(fixtures, `${node} to come back`, nodes.reboot(node), cause);
}

/** `others` are the nodes that have no part in it. */
export async function join<T>(fixtures: Fixtures, others: string[], start: () => Promise<T>): Promise<T> {
  const audit = fixtures.cluster.platform === 'kubernetes' ? fixtures.kube.auditLog : undefined;
  const earlier = (await audit?.entries())?.length;
  const joining = start().catch((error: unknown) => {
    failOn([refusedJoin(String(error)) ?? []].flat());
    throw error;
  });
  const cause = async (): Promise<Finding | undefined> =>
    whyNotJoined((await audit?.entries())?.slice(earlier) ?? [], others);
  return awaitOrDiagnose(fixtures, 'the machine to join', joining, cause);
}
