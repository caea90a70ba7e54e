import type { V1Node } from '@kubernetes/client-node';
import { notYet, type Scope, type Suspicion } from '../../checks/scope.ts';
import { fail } from '../../checks/verdict.ts';
import { whyNotReady } from '../../diagnosis/kubelet-requests.ts';
import { RUN_LABEL } from '../api.ts';
import type { KubernetesSite } from '../site.ts';

const nameOf = ({ metadata }: V1Node): string => metadata?.name ?? '';

function whatIsWrongWith(node: V1Node | undefined): string | undefined {
  if (!node) return 'is not registered';
  const ready = node.status?.conditions?.find(({ type }) => type === 'Ready');
  return ready?.status === 'True' ? undefined : `is not Ready (${ready?.message ?? 'no status'})`;
}

/** Not one that a check made up, or that its owner has cordoned to take it out of service. */
function isReal({ metadata, spec }: V1Node): boolean {
  return !spec?.unschedulable && metadata?.labels?.[RUN_LABEL] === undefined;
}

/** Only a refusal fails: a node that is not Ready may be joining, or its machine may be at fault. Returns advice. */
export async function waitUntilReady(site: KubernetesSite, scope: Scope, nodes: string[]): Promise<string[]> {
  const { api, audit, machines, connection } = site;
  let all: V1Node[] = [];
  scope.keep('nodes.json', async () => (await api.core.listNode()).items);
  scope.keep('refused.json', async () =>
    (await audit?.entries())?.filter((entry) => [401, 403].includes(entry.responseStatus?.code ?? 0)).slice(-100),
  );
  for (const node of nodes) scope.keep(`kubelet-${node}.log`, () => machines.agentLog(node));

  const troubles = (names: string[]): string[] =>
    names.flatMap((name) => {
      const trouble = whatIsWrongWith(all.find((node) => nameOf(node) === name));
      return trouble === undefined ? [] : [`${name} ${trouble}`];
    });
  async function refusal(names: string[]): Promise<Suspicion | undefined> {
    const ready = all.filter((node) => whatIsWrongWith(node) === undefined).map(nameOf);
    const waiting = names.filter((name) => !ready.includes(name));
    const entries = (await audit?.entries()) ?? [];
    // A user's log may also show machines that were taken out of the cluster, and are rightly refused.
    const ofThese = entries.filter(({ user, objectRef }) =>
      waiting.some((name) => user.username === `system:node:${name}` || objectRef?.name === name),
    );
    const finding = whyNotReady(connection.borrowed ? ofThese : entries, ready);
    return finding && { finding, certain: true };
  }

  const late = { key: 'node-not-ready', summary: 'No request of a kubelet was seen to be refused.' };
  await scope.until(
    'every node to be Ready',
    async () => {
      all = (await api.core.listNode()).items;
      return troubles(nodes).length === 0 || notYet(troubles(nodes).join('; '));
    },
    {
      limit: 'nodeReady',
      intervalMs: 500,
      diagnose: async () => [(await refusal(nodes)) ?? { finding: late, certain: false, unproven: true }],
    },
  );

  // Of a cluster that seatrial did not start, only nodes that were Ready are in `nodes`.
  const real = all.filter(isReal).map(nameOf);
  const others = connection.borrowed ? troubles(real) : [];
  const cause = others.length > 0 ? await refusal(real) : undefined;
  if (cause) fail({ ...cause.finding, facts: { ...cause.finding.facts, seen: others.join('; ') } });
  const why = audit
    ? 'The audit log shows no refusal of its kubelet.'
    : 'Only the hook `auditLog` would show whether its kubelet is refused.';
  return others.map((trouble) => `The Node ${trouble}, and was not checked. It may still be joining. ${why}`);
}
